package kalku.cast;

import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.PathMatcher;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import kalku.build.Module;
import kalku.protocol.Reply;
import kalku.protocol.Request;
import kalku.runner.Job;

/**
 * Casts in a class loader that stays, so that Spring's test contexts need not start for each. Such a loader has seen
 * earlier casts, so it finds killers and repeats kills, but decides nothing. A kill must first show with the project's
 * classes and the contexts all new, for which the libraries may stay. A pass is never settled, so kalku goes on to the
 * whole suite, which gets new libraries too.
 */
final class KeptContext {
    private static final PathMatcher SPRING_TEST = FileSystems.getDefault().getPathMatcher("glob:**/spring-test-*.jar");

    private record Kill(int site, String test) {}

    private final Jvms jvms;
    private final Plan plan;
    /** The sites that a kept loader has proved unfit for. */
    private final Set<Integer> unfit = new HashSet<>();
    /** The failures that were seen in a new context. */
    private final Set<Kill> proven = new HashSet<>();

    KeptContext(Jvms jvms, Plan plan) {
        this.jvms = jvms;
        this.plan = plan;
    }

    boolean serves(Request.Cast request, List<Batch> batches) {
        Suite suite = batches.get(0).suite();
        Module.Tests tests = suite.module().tests();
        long passing = suite.tests().stream()
                .filter(test -> test.status() == Reply.Status.PASSED)
                .count();
        // kalku would not follow a pass of nearly all the tests with another run.
        return !request.inOrder()
                && request.tests().size() * 2 <= passing
                && !unfit.contains(request.site().key())
                && batches.size() == 1
                && !tests.isolated()
                && tests.classPath().stream().anyMatch(SPRING_TEST::matches);
    }

    Reply.Cast cast(int key, Job.Mutant mutant, Batch batch, CastControl control) throws IOException {
        Job.Kept before = jvms.kept(batch.suite().module());
        Reply.Cast reply = new Trial(jvms, control, plan, mutant, false).runKeepingLoader(batch);
        boolean fails = reply.status() == Reply.Status.FAILED;
        if (fails && mutant.key() != 0 && !reply.teardown()) {
            Kill kill = new Kill(key, reply.test());
            boolean isNew = before != Job.Kept.CONTEXT;
            if (proven.contains(kill) || isNew && repeats(mutant, batch.only(kill.test()), control)) {
                proven.add(kill);
                return reply;
            }
        } else if (reply.status() == Reply.Status.PASSED && (mutant.key() == 0 || reply.loaded())) {
            // A wekufe that was killed before may do its harm while the context starts.
            if (before != Job.Kept.CONTEXT || proven.stream().noneMatch(kill -> kill.site() == mutant.key())) {
                return reply;
            }
        }
        if (before == Job.Kept.CONTEXT && !control.isAborted()) {
            jvms.dropContexts();
            return cast(key, mutant, batch, control);
        }
        jvms.dropKeptLoaders();
        unfit.add(key);
        // The test may have failed for what the libraries held, or because they had a loader of their own.
        boolean isInDoubt = fails || before != Job.Kept.NOTHING;
        return isInDoubt && !control.isAborted()
                ? new Trial(jvms, control, plan, mutant, false).run(List.of(batch), false)
                : reply;
    }

    /** Whether the killer, with what its failure left, passes without the wekufe and fails again with it. */
    private boolean repeats(Job.Mutant mutant, Batch killer, CastControl control) throws IOException {
        boolean needsNewContext = jvms.kept(killer.suite().module()) == Job.Kept.LIBRARIES;
        if (status(Job.Mutant.NONE, killer, control) != Reply.Status.PASSED) {
            return false;
        }
        if (needsNewContext) {
            jvms.dropContexts();
        }
        return status(mutant, killer, control) == Reply.Status.FAILED;
    }

    /** Null if no loader is kept. */
    private Reply.Status status(Job.Mutant mutant, Batch batch, CastControl control) throws IOException {
        if (jvms.kept(batch.suite().module()) == Job.Kept.NOTHING) {
            return null;
        }
        return new Trial(jvms, control, plan, mutant, false)
                .runKeepingLoader(batch)
                .status();
    }
}
