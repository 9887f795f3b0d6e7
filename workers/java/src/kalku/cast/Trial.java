package kalku.cast;

import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import kalku.runner.Outcome;
import kalku.runner.Trait;

/** Runs a cast's batches until one decides, and words the reply. */
final class Trial {
    private final Jvms jvms;
    private final Progress progress;
    private final int key;
    private final Set<String> patched;
    private final List<String> ran = new ArrayList<>();
    private final Map<String, Object> reply = new HashMap<>(Map.of("status", "passed", "ran", ran));
    private final BitSet keysThatRan = new BitSet();
    private boolean lostJvm;
    private boolean hermetic = true;
    private boolean loaded;
    private boolean settled;

    /** The key is that of the wekufe to switch on, or 0; the patched classes are those in the overlay. */
    Trial(Jvms jvms, Progress progress, int key, Set<String> patched) {
        this.jvms = jvms;
        this.progress = progress;
        this.key = key;
        this.patched = patched;
        // The class loader takes these from the overlay or fails.
        loaded = !patched.isEmpty();
    }

    /** With {@code maySettle}, it checks whether the tests leave anything for others to see. */
    Map<String, Object> run(List<Batch> batches, boolean maySettle) throws IOException {
        settled = maySettle;
        for (Batch batch : batches) {
            if (!passes(batch)) {
                return reply;
            }
        }
        reply.put("loaded", loaded);
        reply.put("missed", !loaded);
        reply.put("settled", settled);
        return reply;
    }

    /** Empty if a JVM ended before it could tell. */
    Optional<BitSet> keysThatRan() {
        return lostJvm ? Optional.empty() : Optional.of(keysThatRan);
    }

    private boolean passes(Batch batch) throws IOException {
        if (!jvms.isWarm(batch.module())) {
            progress.pause();
        }
        TestJvm jvm = jvms.get(batch.module());
        progress.resume();
        jvm.send(batch.job(key, patched, settled));
        progress.setBusy(jvm);
        TestJvm.Answer answer = jvm.receive();
        progress.setBusy(null);
        Outcome outcome = answer.outcome();
        if (outcome == null) {
            lostJvm = true;
            jvm.epitaph();
        } else {
            keysThatRan.or(outcome.outside());
            outcome.tests().forEach(test -> keysThatRan.or(test.reached()));
            if (outcome.spent()) {
                jvm.kill();
            }
        }
        hermetic &= outcome != null
                && !outcome.traits().contains(Trait.READS)
                && !outcome.traits().contains(Trait.WRITES);

        if (answer.failure() != null) {
            return failed(batch, answer.failure());
        }
        if (outcome == null) {
            return progress.isAborted()
                    ? ended("aborted", "")
                    : ended("crashed", "The test JVM ended with " + jvm.exit() + ", as after System.exit.");
        }
        return switch (outcome.end()) {
            case ABORTED -> ended("aborted", "");
            case LOOPED -> ended("looped", "");
            case OUT_OF_MEMORY -> {
                reply.put("out_of_memory", true);
                yield ended("crashed", "The tests ran out of memory (OutOfMemoryError).");
            }
            case FINISHED -> progress.isAborted() ? ended("aborted", "") : passed(batch, outcome);
        };
    }

    private boolean passed(Batch batch, Outcome outcome) throws IOException {
        List<String> ids = outcome.tests().stream().map(Outcome.Test::id).toList();
        if (!batch.byClass()
                && !Set.copyOf(ids)
                        .containsAll(
                                batch.tests().stream().map(Outcome.Test::id).toList())) {
            // A test's id may hold its parameters, which can differ from run to run.
            settled = false;
            return passes(new Batch(batch.module(), batch.suite(), batch.tests(), true));
        }
        ids.forEach(id -> ran.add(batch.suite().fullId(id)));
        loaded |= outcome.outside().get(key)
                || outcome.tests().stream().anyMatch(test -> test.reached().get(key));
        settled &= Set.of(Trait.READS).containsAll(outcome.traits())
                && !outcome.trailing()
                && !outcome.spent()
                && batch.suite().leftSameState(outcome.tests());
        return true;
    }

    private boolean failed(Batch batch, Outcome.Failure failure) {
        if (hermetic) {
            // Earlier batches left nothing for this one, so the control need not repeat them.
            ran.clear();
        }
        String killer = batch.suite().fullId(batch.blame(failure.test()).id());
        failure.passed().forEach(id -> ran.add(batch.suite().fullId(id)));
        ran.add(killer);
        reply.put("test", killer);
        reply.put("hermetic", hermetic);
        return ended("failed", failure.test().message());
    }

    private boolean ended(String status, String message) {
        reply.put("status", status);
        reply.put("message", message);
        return false;
    }
}
