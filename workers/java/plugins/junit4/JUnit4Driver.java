package kalku.runner;

import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import kalku.runner.Outcome.Status;
import org.junit.Test;
import org.junit.experimental.categories.Categories.CategoryFilter;
import org.junit.runner.Description;
import org.junit.runner.Request;
import org.junit.runner.RunWith;
import org.junit.runner.Runner;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.manipulation.NoTestsRemainException;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;
import org.junit.runner.notification.RunNotifier;
import org.junit.runner.notification.StoppedByUserException;

/** JUnit 4, which runs JUnit 3 tests too. */
public final class JUnit4Driver implements Driver {
    @Override
    public void run(Job.Selection selection, Map<String, String> settings, Recorder recorder) throws Exception {
        for (String name : selection.classes()) {
            Class<?> type = Driver.load(name);
            if (isTestClass(type) && !recorder.isStopped()) {
                recorder.classStarted(name);
                runClass(type, selection, settings, recorder);
                recorder.classFinished();
            }
        }
    }

    private static void runClass(
            Class<?> type, Job.Selection selection, Map<String, String> settings, Recorder recorder)
            throws ReflectiveOperationException {
        Runner runner = Request.aClass(type).getRunner();
        RunNotifier notifier = new RunNotifier();
        notifier.addListener(new Listener(type.getName(), recorder, notifier));
        Set<Class<?>> included = categories(settings, GROUPS);
        Set<Class<?>> excluded = categories(settings, EXCLUDED_GROUPS);
        try {
            if (!included.isEmpty() || !excluded.isEmpty()) {
                categoryFilter(included, excluded).apply(runner);
            }
            // A class that cannot be set up has one pseudo-test, which must be seen to fail.
            if (!runner.getClass().getSimpleName().equals("ErrorReportingRunner")) {
                new Wanted(type.getName(), selection, settings).apply(runner);
            }
            runner.run(notifier);
        } catch (NoTestsRemainException | StoppedByUserException e) {
            // Either way, nothing more of this class is to run.
        }
    }

    /** Found by name, so that this class compiles against a JUnit before 4.12 too. */
    private static Filter categoryFilter(Set<Class<?>> included, Set<Class<?>> excluded)
            throws ReflectiveOperationException {
        return (Filter) CategoryFilter.class
                .getMethod("categoryFilter", boolean.class, Set.class, boolean.class, Set.class)
                .invoke(null, true, included, true, excluded);
    }

    private static Set<Class<?>> categories(Map<String, String> settings, String key) throws ClassNotFoundException {
        Set<Class<?>> categories = new HashSet<>();
        for (String name : Driver.list(settings, key)) {
            categories.add(Driver.load(name));
        }
        return categories;
    }

    private static boolean isTestClass(Class<?> type) {
        if (Modifier.isAbstract(type.getModifiers())) {
            return false;
        }
        for (Class<?> each = type; each != null; each = each.getSuperclass()) {
            if (Arrays.stream(each.getDeclaredMethods())
                    .anyMatch(method -> method.isAnnotationPresent(Test.class)
                            || method.getName().equals("suite") && Modifier.isStatic(method.getModifiers()))) {
                return true;
            }
        }
        return type.isAnnotationPresent(RunWith.class) || junit.framework.Test.class.isAssignableFrom(type);
    }

    /** A test that is also in a suite runs twice, as two tests. */
    private static String id(String testClass, Description test) {
        return testClass + "/" + test.getDisplayName();
    }

    private static final class Wanted extends Filter {
        private final String testClass;
        private final Job.Selection selection;
        private final Map<String, String> settings;

        Wanted(String testClass, Job.Selection selection, Map<String, String> settings) {
            this.testClass = testClass;
            this.selection = selection;
            this.settings = settings;
        }

        @Override
        public boolean shouldRun(Description node) {
            if (node.isSuite()) {
                return node.getChildren().stream().anyMatch(this::shouldRun);
            }
            return selection.has(id(testClass, node))
                    && !Driver.isFilteredOut(settings, node.getClassName(), node.getMethodName());
        }

        @Override
        public String describe() {
            return "the tests that kalku chose";
        }
    }

    private static final class Listener extends RunListener {
        private final String testClass;
        private final Recorder recorder;
        private final RunNotifier notifier;
        private boolean inTest;
        private Description lastTest;
        private Status status;
        private Throwable failure;

        Listener(String testClass, Recorder recorder, RunNotifier notifier) {
            this.testClass = testClass;
            this.recorder = recorder;
            this.notifier = notifier;
        }

        @Override
        public void testStarted(Description test) {
            inTest = true;
            lastTest = test;
            status = Status.PASSED;
            failure = null;
            recorder.testStarted(id(testClass, test));
        }

        @Override
        public void testFailure(Failure event) {
            if (!inTest && contains(event.getDescription(), lastTest)) {
                recorder.teardownFailed(testClass, event.getException());
            } else if (!inTest) {
                recorder.failedOutsideTests(testClass, event.getException());
            } else if (status != Status.FAILED) {
                status = Status.FAILED;
                failure = event.getException();
            }
        }

        private static boolean contains(Description node, Description test) {
            return node.getChildren().stream().anyMatch(child -> child.equals(test) || contains(child, test));
        }

        @Override
        public void testAssumptionFailure(Failure event) {
            if (status == Status.PASSED) {
                status = Status.SKIPPED;
            }
        }

        @Override
        public void testIgnored(Description test) {
            status = Status.SKIPPED;
            failure = null;
            testFinished(test);
        }

        @Override
        public void testFinished(Description test) {
            inTest = false;
            String name = Driver.name(test.getClassName(), test.getMethodName());
            recorder.testFinished(id(testClass, test), name, testClass, status, failure);
            if (recorder.isStopped()) {
                notifier.pleaseStop();
            }
        }
    }
}
