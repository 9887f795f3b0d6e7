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
 * earlier casts, so it finds killers and repeats kills, but decides nothing. A kill must first show in a new loader.
 * A pass is never settled, so kalku goes on to the whole suite, which gets a new loader too.
 */
final class KeptContext {
    private static final PathMatcher SPRING_TEST = FileSystems.getDefault().getPathMatcher("glob:**/spring-test-*.jar");

    private final Jvms jvms;
    private final Plan plan;
    /** The sites that a kept loader has proved unfit for. */
    private final Set<Integer> unfit = new HashSet<>();
    /** The wekufe that failed when the kept loader was new, and its killer. */
    private List<Object> proven;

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
        boolean isReused = jvms.keepsLoader(batch.suite().module());
        if (!isReused) {
            proven = null;
        }
        Reply.Cast reply = new Trial(jvms, control, plan, mutant, false).runKeepingLoader(batch);
        boolean kills = mutant.key() != 0 && reply.status() == Reply.Status.FAILED && !reply.teardown();
        if (kills && !isReused && repeats(mutant, batch.only(reply.test()), control)) {
            proven = List.of(key, reply.test());
        }
        boolean passes = reply.status() == Reply.Status.PASSED && (mutant.key() == 0 || reply.loaded());
        if (passes || kills && List.of(key, reply.test()).equals(proven)) {
            return reply;
        }
        jvms.dropKeptLoaders();
        if (isReused && !control.isAborted()) {
            return cast(key, mutant, batch, control);
        }
        unfit.add(key);
        return reply;
    }

    /** Whether the killer, in the loader in which it failed, passes without the wekufe and fails again with it. */
    private boolean repeats(Job.Mutant mutant, Batch killer, CastControl control) throws IOException {
        return status(Job.Mutant.NONE, killer, control) == Reply.Status.PASSED
                && status(mutant, killer, control) == Reply.Status.FAILED;
    }

    /** Null if no loader is kept. */
    private Reply.Status status(Job.Mutant mutant, Batch batch, CastControl control) throws IOException {
        if (!jvms.keepsLoader(batch.suite().module())) {
            return null;
        }
        return new Trial(jvms, control, plan, mutant, false)
                .runKeepingLoader(batch)
                .status();
    }
}
