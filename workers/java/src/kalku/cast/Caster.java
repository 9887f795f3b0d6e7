package kalku.cast;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import kalku.build.Folders;
import kalku.build.Module;
import kalku.compile.Patcher;
import kalku.compile.Schema.Form;
import kalku.protocol.Reply;
import kalku.protocol.Request;
import kalku.record.Call;
import kalku.runner.Effect;
import kalku.runner.Job;

/** Serves the casts of one build: gets each wekufe ready, by the switch or by compiling it, and runs its tests. */
public final class Caster {
    private static final double NANOS_PER_MILLI = 1e6;

    private record Known(Suite suite, Suite.Test test) {}

    private final List<Module> modules;
    private final Plan plan;
    private final Jvms jvms;
    private final Overlay overlay;
    private final KeptContext kept;
    private final Map<String, Suite> suites = new HashMap<>();
    private final Map<String, Known> tests = new HashMap<>();

    public Caster(List<Module> modules, Plan plan, Jvms jvms, Patcher patcher) {
        this.modules = modules;
        this.plan = plan;
        this.jvms = jvms;
        overlay = new Overlay(jvms.overlay(), patcher);
        kept = new KeptContext(jvms, plan);
    }

    /** A suite comes before its tests, and replaces what an earlier baseline said of it. */
    public void adopt(Reply.Suite message) {
        Module module = modules.stream()
                .filter(each -> each.id().equals(message.id()))
                .findFirst()
                .orElseThrow();
        suites.put(message.id(), new Suite(module, message.reached()));
    }

    public void adopt(Reply.Test message) {
        Suite suite = suites.get(message.suite());
        tests.put(message.id(), new Known(suite, suite.add(message)));
    }

    public Reply.Cast cast(Request.Cast request, CastControl control) throws IOException, InterruptedException {
        int key = request.site().key();
        Plan.Target target = plan.targets().get(key);
        List<Batch> batches = batches(request.tests(), request.inOrder());
        boolean plain = batches.stream().anyMatch(Batch::isPlain);
        boolean slowPath = plain || target.form() != Form.SWITCHED;
        if (slowPath && !request.control()) {
            Optional<String> complaint = overlay.show(target.site(), plain);
            if (complaint.isPresent()) {
                return Reply.Cast.compileError(complaint.get());
            }
        } else {
            overlay.hide();
        }
        // A constant's probes miss the copies of its value, and a control has nothing to settle.
        boolean maySettle = !request.control()
                && !request.inOrder()
                && !plain
                && target.site().constant() == null
                && suites.values().stream().noneMatch(suite -> suite.isReachedByAll(key));
        List<Integer> others = request.others().stream().map(Request.Site::key).toList();
        Job.Mutant mutant =
                new Job.Mutant(request.control() || slowPath ? 0 : key, others, overlay.classes(), loopLimit(request));
        if (!slowPath && kept.serves(request, batches)) {
            return kept.cast(key, mutant, batches.get(0), control);
        }
        jvms.dropKeptLoaders();
        return new Trial(jvms, control, plan, mutant, slowPath).run(batches, maySettle);
    }

    /** @param hasEffects whether the tests may have used anything outside their JVM, or did not end */
    public record Recorded(List<Call> calls, boolean hasEffects) {}

    /** Runs tests on classes that record their calls. */
    public Recorded record(List<String> ids, Path classes, CastControl control) throws IOException {
        jvms.dropKeptLoaders();
        overlay.hide();
        Files.delete(jvms.overlay());
        Folders.copy(classes, jvms.overlay(), path -> true);
        Job.Mutant mutant = new Job.Mutant(0, List.of(), Set.copyOf(Folders.classNames(classes)), Job.LoopLimit.NONE);
        List<Call> calls = new ArrayList<>();
        boolean hasEffects = false;
        for (Batch batch : batches(ids, false)) {
            if (!jvms.isWarm(batch.suite().module(), false)) {
                control.pauseDeadline();
            }
            TestJvm jvm = jvms.get(batch.suite().module(), false);
            control.resumeDeadline();
            jvm.send(new Job(mutant, batch.selection(), true, false));
            control.setBusy(jvm);
            JobLog log = jvm.receive();
            control.setBusy(null);
            calls.addAll(log.calls());
            boolean isSpent = log.outcome() == null || log.outcome().tainted();
            if (isSpent) {
                jvm.kill();
            }
            hasEffects |= isSpent || log.outcome().effects().contains(Effect.WRITES);
        }
        Folders.empty(jvms.overlay());
        return new Recorded(calls, hasEffects);
    }

    private static Job.LoopLimit loopLimit(Request.Cast request) {
        Request.Loop loop = request.loop();
        return loop == null
                ? Job.LoopLimit.NONE
                : new Job.LoopLimit(loop.steps(), (long) (loop.ms() * NANOS_PER_MILLI));
    }

    private List<Batch> batches(List<String> ids, boolean inOrder) {
        Map<Suite, List<Suite.Test>> bySuite = new LinkedHashMap<>();
        for (String id : ids) {
            Known known = tests.get(id);
            bySuite.computeIfAbsent(known.suite(), suite -> new ArrayList<>()).add(known.test());
        }
        List<Batch> batches = new ArrayList<>();
        bySuite.forEach((suite, ofSuite) -> batches.addAll(Batch.of(suite, ofSuite, inOrder)));
        return batches;
    }
}
