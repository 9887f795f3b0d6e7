package kalku.cast;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import kalku.build.Module;
import kalku.protocol.Reply;
import kalku.protocol.Reply.Status;
import kalku.runner.Effect;
import kalku.runner.Job;
import kalku.runner.Outcome;

/** Runs a cast's batches until one decides, and makes the reply. */
final class Trial {
    private final Jvms jvms;
    private final CastControl control;
    private final Plan plan;
    private final Job.Mutant mutant;
    private final boolean slowPath;
    private final Set<String> ran = new LinkedHashSet<>();
    private final List<String> skipped = new ArrayList<>();
    private final BitSet keysThatRan = new BitSet();
    private final long[] runs;
    private boolean counted = true;
    private Status status = Status.PASSED;
    private String message = "";
    private String blamed;
    private boolean teardown;
    private boolean atStart;
    private boolean outOfMemory;
    private boolean lostJvm;
    private boolean hermetic = true;
    private boolean settled;
    private boolean keepLoader;

    Trial(Jvms jvms, CastControl control, Plan plan, Job.Mutant mutant, boolean slowPath) {
        this.jvms = jvms;
        this.control = control;
        this.plan = plan;
        this.mutant = mutant;
        this.slowPath = slowPath;
        runs = new long[mutant.keys().size()];
    }

    /** Runs in the class loader that the JVM has kept, if any, and asks it to keep that. */
    Reply.Cast runKeepingLoader(Batch batch) throws IOException {
        keepLoader = true;
        return run(List.of(batch), false);
    }

    /** With {@code maySettle}, it checks whether the tests leave anything that other tests could see. */
    Reply.Cast run(List<Batch> batches, boolean maySettle) throws IOException {
        settled = maySettle;
        for (Batch batch : batches) {
            if (!runsThrough(batch)) {
                teardown = false;
                break;
            }
        }
        boolean complete = status == Status.PASSED || teardown;
        // The class loader takes patched classes from the overlay or fails.
        boolean loaded = !mutant.patched().isEmpty() || keysThatRan.get(mutant.key());
        boolean traced = !slowPath && !lostJvm && plan.bodies() > 0;
        return new Reply.Cast(
                status,
                message,
                blamed,
                List.copyOf(ran),
                skipped,
                traced ? plan.entered(keysThatRan) : null,
                teardown,
                atStart,
                complete && loaded,
                complete && !loaded,
                status == Status.PASSED && settled,
                status == Status.FAILED && hermetic,
                outOfMemory,
                slowPath,
                counted && !slowPath ? Arrays.stream(runs).boxed().toList() : null);
    }

    /** Whether the batch's tests all ran and none failed. */
    private boolean runsThrough(Batch batch) throws IOException {
        Module module = batch.suite().module();
        if (!jvms.isWarm(module, batch.isPlain())) {
            control.pauseDeadline();
        }
        TestJvm jvm = jvms.get(module, batch.isPlain());
        JobLog log;
        try (ReplacedClasses built = jvms.builtClasses(module)) {
            if (batch.isPlain()) {
                built.replaceWith(jvms.overlay());
            }
            control.resumeDeadline();
            jvm.send(new Job(mutant, batch.selection(), false, settled, keepLoader));
            control.setBusy(jvm);
            log = jvm.receive();
            control.setBusy(null);
        }
        Outcome outcome = log.outcome();
        if (outcome == null) {
            lostJvm = true;
            hermetic = false;
            jvm.awaitExit();
        } else {
            keysThatRan.or(outcome.outside());
            outcome.tests().forEach(test -> keysThatRan.or(test.reached()));
            hermetic &= !outcome.effects().contains(Effect.READS)
                    && !outcome.effects().contains(Effect.WRITES);
            if (outcome.tainted()) {
                jvm.kill();
            }
        }

        if (log.failure() != null) {
            fail(batch, log);
        } else if (outcome == null && !control.isAborted()) {
            stop(batch, log, Status.CRASHED, "The test JVM ended with " + jvm.exitStatus() + ", as after System.exit.");
        } else if (outcome != null && outcome.end() == Outcome.End.OUT_OF_MEMORY) {
            outOfMemory = true;
            stop(batch, log, Status.CRASHED, "The tests ran out of memory (OutOfMemoryError).");
        } else if (outcome != null && outcome.end() == Outcome.End.LOOPED) {
            stop(batch, log, Status.LOOPED, "");
        } else if (control.isAborted()) {
            stop(batch, log, Status.ABORTED, "");
        } else {
            return pass(batch, outcome);
        }
        return false;
    }

    private boolean pass(Batch batch, Outcome outcome) throws IOException {
        if (!batch.byClass() && batch.lostIds(outcome)) {
            // A test's id may hold its parameters, which can differ from run to run.
            settled = false;
            return runsThrough(batch.selectedByClass());
        }
        counted &= outcome.runs() != null;
        if (counted) {
            Arrays.setAll(runs, i -> runs[i] + outcome.runs().get(i));
        }
        Suite suite = batch.suite();
        batch.tests().forEach(test -> ran.add(suite.protocolId(test.id())));
        batch.skippedIn(outcome).forEach(test -> skipped.add(suite.protocolId(test.id())));
        for (Outcome.Teardown check : outcome.teardowns()) {
            if (!teardown && !suite.failedInBaseline(check.testClass())) {
                teardown = true;
                status = Status.FAILED;
                message = check.message();
                blamed = suite.protocolId(batch.blame(check.lastTest(), check.testClass(), Set.of()));
            }
        }
        settled &= Set.of(Effect.READS, Effect.INSPECTS, Effect.FINDS_CODE).containsAll(outcome.effects())
                && !outcome.ranAfterTests()
                && !outcome.tainted()
                && skipped.isEmpty()
                && suite.leftSameState(outcome.tests());
        return true;
    }

    private void fail(Batch batch, JobLog log) {
        Outcome.Test failed = log.failure();
        log.finished().forEach(id -> ran.add(batch.suite().protocolId(id)));
        status = Status.FAILED;
        message = failed.message();
        blamed = batch.suite().protocolId(batch.blame(failed.id(), failed.testClass(), log.finished()));
        ran.add(blamed);
    }

    /** The tests hung or crashed. */
    private void stop(Batch batch, JobLog log, Status how, String why) {
        atStart = ran.isEmpty() && log.nothingStarted();
        log.finished().forEach(id -> ran.add(batch.suite().protocolId(id)));
        status = how;
        message = why;
        blamed = log.runningTest() == null && log.runningClass() == null
                ? null
                : batch.suite().protocolId(batch.blame(log.runningTest(), log.runningClass(), log.finished()));
        ran.remove(blamed);
    }
}
