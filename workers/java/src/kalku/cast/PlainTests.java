package kalku.cast;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import kalku.build.Module;
import kalku.runner.Job;
import kalku.runner.Outcome;
import kalku.runner.Outcome.Status;
import kalku.runner.Outcome.Test;

/** Finds the tests that only the probes make fail, such as architecture rules. They run on plain classes instead. */
record PlainTests(Jvms jvms, Module module) {
    /** By the id of each failure that the probes caused, the results on plain classes that take its place. */
    Map<String, List<Test>> find(Collection<Test> baseline) throws IOException {
        Map<String, List<Test>> found = new LinkedHashMap<>();
        List<Test> failed =
                baseline.stream().filter(test -> test.status() == Status.FAILED).toList();
        Collection<List<Test>> groups = failed.stream()
                .collect(Collectors.groupingBy(test -> module.tests().isolated() ? test.testClass() : ""))
                .values();
        for (List<Test> together : groups) {
            found.putAll(find(together, selection(together, baseline)));
        }
        if (found.isEmpty()) {
            jvms.closePlain(module);
        }
        return found;
    }

    /** Two passes between two failures set these tests apart from flaky ones, and from those that pass when alone. */
    private Map<String, List<Test>> find(List<Test> failed, Job.Selection selection) throws IOException {
        List<Test> suspects = new ArrayList<>(failed);
        List<Test> plain = run(selection, true);
        suspects.removeIf(test -> !passed(test, plain));
        if (!suspects.isEmpty()) {
            List<Test> again = run(selection, true);
            suspects.removeIf(test -> !passed(test, again));
        }
        if (!suspects.isEmpty()) {
            List<Test> probed = run(selection, false);
            suspects.removeIf(test -> !has(Status.FAILED, resultsOf(test, probed)));
        }
        return suspects.stream().collect(Collectors.toMap(Test::id, test -> resultsOf(test, plain)));
    }

    private static Job.Selection selection(List<Test> failed, Collection<Test> baseline) {
        List<String> classes = failed.stream().map(Test::testClass).distinct().toList();
        // Some engines find tests in files, not in classes.
        if (classes.contains("")) {
            return new Job.Selection(classes, failed.stream().map(Test::id).toList(), Set.of());
        }
        Set<String> others = baseline.stream().map(Test::id).collect(Collectors.toCollection(HashSet::new));
        failed.forEach(test -> resultsOf(test, baseline).forEach(result -> others.remove(result.id())));
        return new Job.Selection(classes, List.of(), others);
    }

    private List<Test> run(Job.Selection selection, boolean plain) throws IOException {
        Outcome outcome = jvms.runBaseline(module, selection, plain).outcome();
        return outcome == null ? List.of() : outcome.tests();
    }

    private static boolean passed(Test failure, List<Test> run) {
        List<Test> results = resultsOf(failure, run);
        return has(Status.PASSED, results) && !has(Status.FAILED, results);
    }

    private static boolean has(Status status, List<Test> results) {
        return results.stream().anyMatch(test -> test.status() == status);
    }

    /** A class that failed outside its tests has its name as its id, and stands for all of them. */
    private static List<Test> resultsOf(Test failure, Collection<Test> run) {
        return run.stream()
                .filter(test -> test.id().equals(failure.id()) || test.testClass().equals(failure.id()))
                .toList();
    }
}
