package kalku.runner;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import kalku.probe.Relay;
import kalku.probe.Switch;
import kalku.runner.Outcome.Status;

/** Hears from a driver what the framework does, and credits each site that ran to the tests that could see it. */
public final class Recorder {
    private static final int MAX_MESSAGE = 600;

    /** What has been seen of one test, over all its invocations. */
    private static final class Entry {
        String name;
        String testClass;
        Status status = Status.SKIPPED;
        String message = "";
        long nanos;
        long ticks;
        final BitSet reached = new BitSet();
        final BitSet changed = new BitSet();
        final BitSet inChildren = new BitSet();
        final Map<String, Long> state = new HashMap<>();

        Outcome.Test toTest(String id) {
            return new Outcome.Test(
                    id, name, testClass, status, message, nanos, ticks, reached, changed, inChildren, state);
        }
    }

    private final Job job;
    private final Statics statics;
    private final Consumer<Serializable> worker;
    private final Map<String, Entry> entries = new LinkedHashMap<>();
    private final Entry outside = new Entry();
    private final List<Entry> testsOfClass = new ArrayList<>();
    private Entry classFixture;
    private long started;
    private boolean trailing;
    private boolean sharesObjects;
    private boolean outOfMemory;
    private volatile boolean stopped;

    Recorder(Job job, Statics statics, Consumer<Serializable> worker) {
        this.job = job;
        this.statics = statics;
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

    void begin() {
        guard(Job.BETWEEN_TESTS);
    }

    public synchronized void classStarted() {
        collect(outside);
        classFixture = new Entry();
        testsOfClass.clear();
    }

    public synchronized void classFinished() {
        if (classFixture == null) {
            return;
        }
        trailing |= Switch.reached()[job.key()];
        collect(classFixture);
        for (Entry test : testsOfClass) {
            test.reached.or(classFixture.reached);
            test.changed.or(classFixture.changed);
            test.inChildren.or(classFixture.inChildren);
        }
        if (testsOfClass.stream().noneMatch(test -> test.status == Status.PASSED)) {
            outside.reached.or(classFixture.reached);
        }
        outside.ticks = Math.max(outside.ticks, classFixture.ticks);
        classFixture = null;
    }

    public synchronized void testStarted(String id) {
        collect(classFixture == null ? outside : classFixture);
        guard(id);
        started = System.nanoTime();
    }

    /** The failure is null unless the status is {@code FAILED}. */
    public synchronized void testFinished(String id, String name, String testClass, Status status, Throwable failure) {
        outOfMemory |= causes(failure).stream().anyMatch(OutOfMemoryError.class::isInstance);
        if (isStopped() || outOfMemory) {
            stopped = true;
            return;
        }
        Entry entry = entries.computeIfAbsent(id, key -> new Entry());
        entry.name = name;
        entry.testClass = testClass;
        entry.nanos += started == 0 ? 0 : System.nanoTime() - started;
        started = 0;
        if (status == Status.FAILED && entry.status != Status.FAILED) {
            entry.status = status;
            entry.message = describe(failure);
        } else if (entry.status == Status.SKIPPED) {
            entry.status = status;
        }
        collect(entry);
        testsOfClass.add(entry);
        guard(Job.BETWEEN_TESTS);
        if (status == Status.FAILED && job.budgets() != null) {
            reportFailure(id, entry);
        } else if (job.watchState()) {
            entry.state.putAll(statics.changes());
        }
    }

    /** A class, or with an empty name the framework, failed while loading, setting up or tearing down. */
    public void failedOutsideTests(String testClass, Throwable failure) {
        testFinished(testClass, testClass, testClass, Status.FAILED, failure);
    }

    private void reportFailure(String id, Entry entry) {
        stopped = true;
        Switch.disarm();
        List<String> passed = new ArrayList<>(entries.keySet());
        passed.remove(id);
        worker.accept(new Outcome.Failure(passed, entry.toTest(id)));
    }

    private void guard(String test) {
        if (job.budgets() == null || job.budgets().isEmpty()) {
            Switch.guard(Long.MAX_VALUE, 0);
        } else {
            Job.Budget budget = job.budgets().getOrDefault(test, job.budgets().get(Job.BETWEEN_TESTS));
            Switch.guard(budget.ticks(), budget.nanos());
        }
    }

    /** Moves what ran since the last call to an entry. */
    private void collect(Entry entry) {
        boolean[] reached = Switch.reached();
        boolean[] changed = Switch.changed();
        for (int key = 1; key < reached.length; key++) {
            if (reached[key]) {
                entry.reached.set(key);
                entry.changed.set(key, changed[key] || entry.changed.get(key));
                reached[key] = false;
                changed[key] = false;
            }
        }
        BitSet inChildren = Relay.find().drain();
        entry.reached.or(inChildren);
        entry.inChildren.or(inChildren);
        entry.ticks = Math.max(entry.ticks, Switch.ticks());
    }

    synchronized boolean outOfMemory() {
        return outOfMemory;
    }

    synchronized Outcome outcome(Outcome.End end, Set<Trait> traits, boolean spent) {
        trailing |= Switch.reached()[job.key()];
        // A run that was ended leaves its class unfinished.
        classFinished();
        collect(outside);
        if (sharesObjects) {
            traits.add(Trait.SHARES_OBJECTS);
        }
        List<Outcome.Test> tests = new ArrayList<>();
        entries.forEach((id, entry) -> tests.add(entry.toTest(id)));
        return new Outcome(end, tests, outside.reached, outside.ticks, trailing, traits, spent);
    }

    private static List<Throwable> causes(Throwable failure) {
        Set<Throwable> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        List<Throwable> chain = new ArrayList<>();
        for (Throwable cause = failure; cause != null && seen.add(cause); cause = cause.getCause()) {
            chain.add(cause);
        }
        return chain;
    }

    private static String describe(Throwable failure) {
        List<Throwable> chain = causes(failure);
        String text = chain.isEmpty() ? "failed" : oneLine(chain.get(0));
        return chain.size() > 1 ? text + "\ncaused by " + oneLine(chain.get(chain.size() - 1)) : text;
    }

    private static String oneLine(Throwable failure) {
        try {
            String text = failure.toString();
            return text.substring(0, Math.min(text.length(), MAX_MESSAGE));
        } catch (RuntimeException | Switch.Halt e) {
            // The wekufe may lie in the exception's own getMessage.
            return failure.getClass().getName();
        }
    }
}
