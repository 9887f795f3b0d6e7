package kalku.cast;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kalku.build.Module;
import kalku.runner.Job;
import kalku.runner.Outcome;
import kalku.runner.Outcome.Status;
import kalku.runner.Outcome.Test;

/**
 * Tests of one suite that run in one class loader.
 *
 * @param byClass whether they are found as the build finds them, by their classes, rather than by their ids
 */
record Batch(Module module, Suite suite, List<Test> tests, boolean byClass) {
    /** A framework cannot be stopped at the first failure, so the likeliest killers run apart, in batches that grow. */
    private static final int GROWTH = 6;
    /** Beyond this, starting the tests again costs more than running too many. */
    private static final long SLOW_START_NANOS = 10_000_000_000L;

    static List<Batch> of(Module module, Suite suite, List<Test> tests, boolean byClass, boolean staged) {
        if (module.tests().isolated()) {
            return tests.stream()
                    .collect(Collectors.groupingBy(Test::testClass, LinkedHashMap::new, Collectors.toList()))
                    .values()
                    .stream()
                    .map(ofClass -> new Batch(module, suite, ofClass, byClass))
                    .toList();
        }
        boolean atOnce = !staged || suite.spendsJvm() || suite.overheadNanos() > SLOW_START_NANOS;
        List<Batch> batches = new ArrayList<>();
        for (int start = 0, size = atOnce ? tests.size() : 1; start < tests.size(); start += size, size *= GROWTH) {
            batches.add(new Batch(module, suite, tests.subList(start, Math.min(start + size, tests.size())), byClass));
        }
        return batches;
    }

    Job job(int key, Set<String> patched, boolean watchState) {
        List<String> classes = tests.stream().map(Test::testClass).distinct().toList();
        List<String> ids = tests.stream().map(Test::id).toList();
        Map<String, Job.Budget> budgets = new HashMap<>(Map.of(Job.BETWEEN_TESTS, suite.budgetBetweenTests()));
        tests.forEach(test -> budgets.put(test.id(), suite.budget(test)));
        // Some engines find tests in files, not in classes.
        if (!byClass || classes.contains("")) {
            return new Job(key, patched, new Job.Selection(classes, ids, Set.of()), budgets, watchState);
        }
        // A test that skipped itself in the baseline still counts for its class's teardown, so it is not left out.
        Set<String> except = new HashSet<>();
        suite.tests().stream()
                .filter(test -> test.status() != Status.SKIPPED)
                .forEach(test -> except.add(test.id()));
        ids.forEach(except::remove);
        return new Job(key, patched, new Job.Selection(withHooks(classes), List.of(), except), budgets, watchState);
    }

    /** In TestNG, a class with no test of its own may set up or check the whole suite. */
    private List<String> withHooks(List<String> classes) {
        if (!module.tests().framework().equals("testng") || module.tests().isolated()) {
            return classes;
        }
        Set<String> withTests = suite.tests().stream().map(Test::testClass).collect(Collectors.toSet());
        Stream<String> without = module.tests().classes().stream().filter(name -> !withTests.contains(name));
        return Stream.concat(classes.stream(), without).toList();
    }

    Batch selectedByClass() {
        return new Batch(module, suite, tests, true);
    }

    /** Whether the framework did not find some of the tests by their ids. */
    boolean lostIds(Outcome outcome) {
        return !idsOf(outcome.tests()).containsAll(idsOf(tests));
    }

    /** The tests that skipped themselves more often than in the baseline, or whose whole class did. */
    List<Test> skippedIn(Outcome outcome) {
        Map<String, Test> now = new HashMap<>();
        outcome.tests().forEach(test -> now.put(test.id(), test));
        // A test whose id holds its parameters may have run under a new one.
        Set<String> classesWithNewIds = outcome.tests().stream()
                .filter(test -> !suite.has(test.id()))
                .map(Test::testClass)
                .collect(Collectors.toSet());
        return tests.stream()
                .filter(test -> now.containsKey(test.id())
                        ? now.get(test.id()).skips() > test.skips()
                        : !classesWithNewIds.contains(test.testClass()))
                .toList();
    }

    /**
     * The id of the test to name for a failure or a hang. That may have come in a class's set-up, or in a test that
     * only the wekufe has; the next test of the class then stands for it.
     */
    String blame(String id, String testClass, Set<String> finished) {
        Comparator<Test> closestFirst = Comparator.comparing((Test test) -> !test.id().equals(id))
                .thenComparing(test -> !test.testClass().equals(testClass))
                .thenComparing(test -> finished.contains(test.id()));
        return Collections.min(tests, closestFirst).id();
    }

    private static Set<String> idsOf(List<Test> tests) {
        return tests.stream().map(Test::id).collect(Collectors.toSet());
    }
}
