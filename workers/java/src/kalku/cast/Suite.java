package kalku.cast;

import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import kalku.build.Module;
import kalku.protocol.Reply;
import kalku.runner.Outcome;
import kalku.runner.Statics;

/** What one module's tests did in the baseline, which kalku hands to every worker before its first cast. */
final class Suite {
    /**
     * @param id the test framework's id for it
     * @param index its place in the baseline's order
     * @param plain whether it passes only on classes that have no probes
     */
    record Test(
            String id,
            int index,
            Reply.Status status,
            String testClass,
            int skips,
            Set<String> changedClasses,
            boolean plain) {}

    private final Module module;
    private final BitSet reachedByAll = new BitSet();
    private final Map<String, Test> tests = new LinkedHashMap<>();
    /** For each class, the fingerprints of its static fields, by the index of the test that left them. */
    private final Map<String, NavigableMap<Integer, Long>> history = new HashMap<>();

    Suite(Module module, List<Integer> reachedByAll) {
        this.module = module;
        reachedByAll.forEach(this.reachedByAll::set);
    }

    /** A test's id in the protocol, which must be unique among all modules. */
    static String protocolId(Module module, String test) {
        return module.id() + " " + test;
    }

    String protocolId(String test) {
        return protocolId(module, test);
    }

    /** Tests are added in the baseline's order. */
    Test add(Reply.Test message) {
        Reply.TestData data = message.data();
        String id = message.id().substring(protocolId("").length());
        Test test = new Test(
                id,
                tests.size(),
                message.status(),
                data.testClass(),
                data.skips(),
                data.state().keySet(),
                data.plain());
        tests.put(id, test);
        data.state().forEach((type, state) -> history.computeIfAbsent(type, key -> new TreeMap<>())
                .put(test.index(), state));
        return test;
    }

    Module module() {
        return module;
    }

    Collection<Test> tests() {
        return tests.values();
    }

    boolean has(String test) {
        return tests.containsKey(test);
    }

    boolean isReachedByAll(int key) {
        return reachedByAll.get(key);
    }

    /** Whether a class failed outside its tests with no wekufe. The baseline then lists the class as a test. */
    boolean failedInBaseline(String testClass) {
        return has(testClass);
    }

    /**
     * Whether tests that ran in one class loader left the same static state as in the baseline. It compares each class
     * that a test changed, either now or then.
     */
    boolean leftSameState(List<Outcome.Test> ran) {
        Map<String, Long> now = new HashMap<>();
        for (Outcome.Test test : ran) {
            Test then = tests.get(test.id());
            if (then == null) {
                return false;
            }
            now.putAll(test.state());
            for (Set<String> changed : List.of(test.state().keySet(), then.changedClasses())) {
                if (!changed.stream().allMatch(type -> wasSame(type, then.index(), now.get(type)))) {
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
