package kalku.cast;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import kalku.runner.Job;
import kalku.runner.Outcome;
import kalku.runner.Statics;

/** What one module's tests did with no wekufe. */
public final class Suite implements Serializable {
    private static final long serialVersionUID = 1;
    private static final long TICK_FACTOR = 100;
    private static final long MIN_TICKS = 2_000_000;
    private static final long TIME_FACTOR = 3;
    private static final long MIN_NANOS = 100_000_000;

    private final String id;
    private final ArrayList<Outcome.Test> tests;
    private final BitSet reachedByAll;
    private final long maxSteps;
    private final long overheadNanos;
    private final boolean spendsJvm;
    private final HashMap<String, Integer> order = new HashMap<>();
    /** By class, its static state from each test on that changed it. */
    private final HashMap<String, NavigableMap<Integer, Long>> history = new HashMap<>();

    Suite(
            String id,
            List<Outcome.Test> tests,
            BitSet reachedByAll,
            long outsideSteps,
            long overheadNanos,
            boolean spendsJvm) {
        this.id = id;
        this.tests = new ArrayList<>(tests);
        this.reachedByAll = reachedByAll;
        maxSteps = tests.stream().mapToLong(Outcome.Test::steps).reduce(outsideSteps, Math::max);
        this.overheadNanos = overheadNanos;
        this.spendsJvm = spendsJvm;
        for (Outcome.Test test : tests) {
            int index = order.size();
            order.put(test.id(), index);
            test.state()
                    .forEach((type, state) -> history.computeIfAbsent(type, key -> new TreeMap<>())
                            .put(index, state));
        }
    }

    public String id() {
        return id;
    }

    public List<Outcome.Test> tests() {
        return tests;
    }

    public BitSet reachedByAll() {
        return reachedByAll;
    }

    public long overheadNanos() {
        return overheadNanos;
    }

    boolean spendsJvm() {
        return spendsJvm;
    }

    boolean has(String test) {
        return order.containsKey(test);
    }

    /** Whether a class failed outside its tests with no wekufe, so that such a failure shows nothing. */
    boolean failedInBaseline(String testClass) {
        return order.containsKey(testClass);
    }

    /** A test's id in the protocol. */
    public String fullId(String test) {
        return id + " " + test;
    }

    Job.Budget budget(Outcome.Test test) {
        return budget(test.steps(), test.nanos());
    }

    Job.Budget budgetBetweenTests() {
        return budget(0, 0);
    }

    /** A test run alone may have to do the work that another left it in a cache. */
    private Job.Budget budget(long steps, long nanos) {
        return new Job.Budget(
                MIN_TICKS + TICK_FACTOR * steps + TIME_FACTOR * maxSteps, MIN_NANOS + TIME_FACTOR * nanos);
    }

    /**
     * Whether tests that ran in one class loader left each class that they wrote to, here or in the
     * baseline, as they did then.
     */
    boolean leftSameState(List<Outcome.Test> ran) {
        Map<String, Long> now = new HashMap<>();
        for (Outcome.Test test : ran) {
            Integer index = order.get(test.id());
            if (index == null) {
                return false;
            }
            now.putAll(test.state());
            for (Set<String> written :
                    List.of(test.state().keySet(), tests.get(index).state().keySet())) {
                if (!written.stream().allMatch(type -> wasSame(type, index, now.get(type)))) {
                    return false;
                }
            }
        }
        return true;
    }

    private boolean wasSame(String type, int index, Long state) {
        NavigableMap<Integer, Long> states = history.get(type);
        if (states == null || state == null || state == Statics.UNKNOWN) {
            return false;
        }
        Map.Entry<Integer, Long> then = states.floorEntry(index);
        return state.equals((then == null ? states.firstEntry() : then).getValue());
    }
}
