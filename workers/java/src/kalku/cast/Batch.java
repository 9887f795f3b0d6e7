package kalku.cast;

import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kalku.build.Module;
import kalku.cast.Suite.Test;
import kalku.protocol.Reply.Status;
import kalku.runner.Job;
import kalku.runner.Outcome;

/**
 * Tests of one suite that run in one class loader.
 *
 * @param byClass whether they are found as the build finds them, by their classes, rather than by their ids
 */
record Batch(Suite suite, List<Test> tests, boolean byClass) {
    /** One batch, or one for each class where the build keeps classes apart. */
    static List<Batch> of(Suite suite, List<Test> tests, boolean byClass) {
        if (!suite.module().tests().isolated()) {
            return List.of(new Batch(suite, tests, byClass));
        }
        return tests.stream()
                .collect(Collectors.groupingBy(Test::testClass, LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .map(ofClass -> new Batch(suite, ofClass, byClass))
                .toList();
    }

    /** Whether it must run on classes that have no probes. */
    boolean isPlain() {
        return tests.stream().anyMatch(Test::plain);
    }

    Job.Selection selection() {
        List<String> classes = tests.stream().map(Test::testClass).distinct().toList();
        List<String> ids = tests.stream().map(Test::id).toList();
        // Some engines find tests in files, not in classes.
        if (!byClass || classes.contains("")) {
            return new Job.Selection(classes, ids, Set.of());
        }
        // A test that skipped itself in the baseline still counts for its class's teardown, so it is not left out.
        Set<String> except = new HashSet<>();
        suite.tests().stream()
                .filter(test -> test.status() != Status.SKIPPED)
                .forEach(test -> except.add(test.id()));
        ids.forEach(except::remove);
        return new Job.Selection(withHooks(classes), List.of(), except);
    }

    /** In TestNG, a class with no test of its own may set up or check the whole suite. */
    private List<String> withHooks(List<String> classes) {
        Module module = suite.module();
        if (!module.tests().framework().equals("testng") || module.tests().isolated()) {
            return classes;
        }
        Set<String> withTests = suite.tests().stream().map(Test::testClass).collect(Collectors.toSet());
        Stream<String> without = module.tests().classes().stream().filter(name -> !withTests.contains(name));
        return Stream.concat(classes.stream(), without).toList();
    }

    Batch only(String protocolId) {
        Predicate<Test> isNamed = test -> suite.protocolId(test.id()).equals(protocolId);
        return new Batch(suite, tests.stream().filter(isNamed).toList(), byClass);
    }

    Batch selectedByClass() {
        return new Batch(suite, tests, true);
    }

    /** Whether the framework did not find some of the tests by their ids. */
    boolean lostIds(Outcome outcome) {
        Set<String> found = outcome.tests().stream().map(Outcome.Test::id).collect(Collectors.toSet());
        return tests.stream().anyMatch(test -> !found.contains(test.id()));
    }

    /** The tests that skipped themselves more often than in the baseline, or whose whole class did. */
    List<Test> skippedIn(Outcome outcome) {
        Map<String, Outcome.Test> now = new HashMap<>();
        outcome.tests().forEach(test -> now.put(test.id(), test));
        // A test whose id holds its parameters may have run under a new one.
        Set<String> classesWithNewIds = outcome.tests().stream()
                .filter(test -> !suite.has(test.id()))
                .map(Outcome.Test::testClass)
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
}
