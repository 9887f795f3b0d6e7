package kalku.cast;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import kalku.build.Module;
import kalku.runner.Job;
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
        Set<String> except = new HashSet<>(suite.tests().stream().map(Test::id).toList());
        ids.forEach(except::remove);
        return new Job(key, patched, new Job.Selection(classes, List.of(), except), budgets, watchState);
    }

    /** The test to name for a failure, which may be that of a class or of a test that only the wekufe has. */
    Test blame(Test failed) {
        return tests.stream()
                .filter(test -> test.id().equals(failed.id()))
                .findFirst()
                .or(() -> tests.stream()
                        .filter(test -> test.testClass().equals(failed.testClass()))
                        .findFirst())
                .orElse(tests.get(0));
    }
}
