package kalku.runner;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import kalku.probe.Relay;
import kalku.probe.Switch;
import kalku.record.Calls;
import kalku.runner.Outcome.Status;

/** Is told by a driver what the test framework does, and credits each site that ran to the tests that could see it. */
public final class Recorder {
    /** What has been seen of one test, over all its invocations. */
    private static final class Entry {
        String name;
        String testClass;
        Status status = Status.SKIPPED;
        String message = "";
        int skips;
        boolean leavesObjects;
        Set<Effect> effects = Set.of();
        long nanos;
        long steps;
        final BitSet reached = new BitSet();
        final BitSet changed = new BitSet();
        final BitSet inChildren = new BitSet();
        final Map<String, Long> state = new HashMap<>();

        Outcome.Test toTest(String id) {
            return new Outcome.Test(
                    id,
                    name,
                    testClass,
                    status,
                    message,
                    skips,
                    nanos,
                    steps,
                    reached,
                    changed,
                    inChildren,
                    state,
                    leavesObjects,
                    effects);
        }
    }

    private final Job job;
    private final Statics statics;
    private final Supplier<Set<Effect>> effects;
    private final Consumer<Serializable> worker;
    private final Map<String, Entry> entries = new LinkedHashMap<>();
    private final Entry outside = new Entry();
    private final List<Entry> testsOfClass = new ArrayList<>();
    private final List<Outcome.Teardown> teardowns = new ArrayList<>();
    private Entry classFixture;
    private String lastTest = "";
    private long started;
    private long stepsCollected;
    private boolean ranAfterTests;
    private boolean ranOutsideTests;
    private boolean ranInChild;
    private boolean sharesObjects;
    private boolean outOfMemory;
    private volatile boolean stopped;

    Recorder(Job job, Statics statics, Supplier<Set<Effect>> effects, Consumer<Serializable> worker) {
        this.job = job;
        this.statics = statics;
        this.effects = effects;
        this.worker = worker;
    }

    /** Whether the job has its verdict, so that a driver may skip what remains. */
    public boolean isStopped() {
        return stopped || Switch.looped();
    }

    /** Notes that the framework lets tests share objects that no static field holds. */
    public synchronized void sharesObjects() {
        sharesObjects = true;
    }

    void stop() {
        stopped = true;
    }

    public synchronized void classStarted(String testClass) {
        report(Event.Kind.CLASS_STARTED, testClass);
        collect(outside);
        classFixture = new Entry();
        testsOfClass.clear();
    }

    public synchronized void classFinished() {
        if (classFixture == null) {
            return;
        }
        report(Event.Kind.CLASS_FINISHED, "");
        ranAfterTests |= Switch.reached()[job.mutant().key()];
        collect(classFixture);
        for (Entry test : testsOfClass) {
            test.reached.or(classFixture.reached);
            test.changed.or(classFixture.changed);
            test.inChildren.or(classFixture.inChildren);
        }
        if (testsOfClass.stream().noneMatch(test -> test.status == Status.PASSED)) {
            outside.reached.or(classFixture.reached);
        }
        outside.steps += classFixture.steps;
        classFixture = null;
    }

    public synchronized void testStarted(String id) {
        report(Event.Kind.TEST_STARTED, id);
        collect(classFixture == null ? outside : classFixture);
        started = System.nanoTime();
    }

    /** Called for each invocation of a test, or once for all. The failure is null unless the status is FAILED. */
    public synchronized void testFinished(String id, String name, String testClass, Status status, Throwable failure) {
        outOfMemory |= Failures.isOutOfMemory(failure);
        if (isStopped() || outOfMemory) {
            stopped = true;
            return;
        }
        Entry entry = entries.computeIfAbsent(id, key -> new Entry());
        Calls.creditTo(name);
        entry.name = name;
        entry.testClass = testClass;
        entry.nanos += started == 0 ? 0 : System.nanoTime() - started;
        started = 0;
        entry.skips += status == Status.SKIPPED ? 1 : 0;
        if (status == Status.FAILED && entry.status != Status.FAILED) {
            entry.status = status;
            entry.message = Failures.describe(failure);
        } else if (entry.status == Status.SKIPPED) {
            entry.status = status;
        }
        collect(entry);
        testsOfClass.add(entry);
        if (status == Status.FAILED && !job.isBaseline()) {
            stopped = true;
            Switch.deactivate();
            // Sent at once, since the JVM may not live to finish the job.
            worker.accept(entry.toTest(id));
            return;
        }
        lastTest = id;
        report(Event.Kind.TEST_FINISHED, id);
        if (job.watchState()) {
            Map<String, Long> changes = statics.changes();
            entry.state.putAll(changes);
            entry.leavesObjects |= statics.anyMutable(changes.keySet());
        }
        if (job.isBaseline()) {
            entry.effects = effectsSoFar();
        }
    }

    /** A class, or with an empty name the framework, failed while loading or setting up. */
    public void failedOutsideTests(String testClass, Throwable failure) {
        testFinished(testClass, testClass, testClass, Status.FAILED, failure);
    }

    /** A check failed after its tests had run. A cast goes on, as the check may only miss tests that were left out. */
    public synchronized void teardownFailed(String testClass, Throwable failure) {
        if (job.isBaseline() || Failures.isOutOfMemory(failure)) {
            failedOutsideTests(testClass, failure);
        } else if (!isStopped()) {
            teardowns.add(new Outcome.Teardown(testClass, lastTest, Failures.describe(failure)));
        }
    }

    private void report(Event.Kind kind, String name) {
        if (!job.isBaseline() && !isStopped()) {
            worker.accept(new Event(kind, name).encode());
        }
    }

    /** Moves what ran since the last call to an entry. */
    private void collect(Entry entry) {
        boolean[] reached = Switch.reached();
        boolean[] changed = Switch.changed();
        int active = job.mutant().key();
        ranOutsideTests |= (entry == outside || entry == classFixture) && active > 0 && reached[active];
        for (int key = 1; key < reached.length; key++) {
            if (reached[key]) {
                entry.reached.set(key);
                entry.changed.set(key, changed[key] || entry.changed.get(key));
                reached[key] = false;
                changed[key] = false;
            }
        }
        BitSet inChildren = Relay.find().drain();
        ranInChild |= !inChildren.isEmpty() && job.mutant().keys().stream().anyMatch(inChildren::get);
        entry.reached.or(inChildren);
        entry.inChildren.or(inChildren);
        long steps = Switch.steps();
        entry.steps += Math.max(0, steps - stepsCollected);
        stepsCollected = steps;
    }

    /** Whether the wekufe ran while something was set up or torn down. */
    synchronized boolean ranOutsideTests() {
        return ranOutsideTests;
    }

    synchronized boolean outOfMemory() {
        return outOfMemory;
    }

    synchronized Outcome outcome(Outcome.End end) {
        ranAfterTests |= Switch.reached()[job.mutant().key()];
        // A run that was ended leaves its class unfinished.
        classFinished();
        collect(outside);
        List<Outcome.Test> tests = new ArrayList<>();
        entries.forEach((id, entry) -> tests.add(entry.toTest(id)));
        List<Long> runs = ranInChild
                ? null
                : job.mutant().keys().stream().map(Switch::runs).toList();
        return new Outcome(
                end, tests, teardowns, outside.reached, outside.steps, ranAfterTests, effectsSoFar(), runs, false);
    }

    private Set<Effect> effectsSoFar() {
        Set<Effect> found = effects.get();
        if (sharesObjects) {
            found.add(Effect.SHARES_OBJECTS);
        }
        return found;
    }
}
