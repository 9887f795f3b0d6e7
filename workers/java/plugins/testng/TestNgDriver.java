package kalku.runner;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import kalku.runner.Outcome.Status;
import org.testng.IAlterSuiteListener;
import org.testng.IConfigurationListener;
import org.testng.IMethodInstance;
import org.testng.IMethodInterceptor;
import org.testng.ITestContext;
import org.testng.ITestListener;
import org.testng.ITestNGListener;
import org.testng.ITestNGMethod;
import org.testng.ITestResult;
import org.testng.TestNG;
import org.testng.xml.XmlSuite;

/** TestNG 7. A test is a method with all its invocations, and brings the methods it depends on. */
public final class TestNgDriver implements Driver {
    @Override
    public void run(Job.Selection selection, Map<String, String> settings, Recorder recorder) throws Exception {
        if (selection.classes().isEmpty()) {
            return;
        }
        // The tests of a class run on one instance.
        recorder.sharesObjects();
        TestNG testng = new TestNG(false);
        testng.setVerbose(0);
        if (Driver.list(settings, SUITE_FILES).isEmpty()) {
            List<Class<?>> classes = new ArrayList<>();
            for (String name : selection.classes()) {
                classes.add(Driver.load(name));
            }
            testng.setTestClasses(classes.toArray(new Class<?>[0]));
        } else {
            testng.setTestSuites(Driver.list(settings, SUITE_FILES));
        }
        if (!Driver.list(settings, GROUPS).isEmpty()) {
            testng.setGroups(settings.get(GROUPS));
        }
        if (!Driver.list(settings, EXCLUDED_GROUPS).isEmpty()) {
            testng.setExcludedGroups(settings.get(EXCLUDED_GROUPS));
        }
        testng.addListener((ITestNGListener) new Listener(selection, settings, recorder));
        testng.run();
        recorder.classFinished();
    }

    private static String id(ITestNGMethod method) {
        return method.getTestClass().getName() + "#" + method.getMethodName();
    }

    private static final class Listener
            implements IAlterSuiteListener, IMethodInterceptor, ITestListener, IConfigurationListener {
        private final Job.Selection selection;
        private final Map<String, String> settings;
        private final Recorder recorder;
        private String openClass;
        private ITestResult lastTest;

        Listener(Job.Selection selection, Map<String, String> settings, Recorder recorder) {
            this.settings = settings;
            this.selection = selection;
            this.recorder = recorder;
        }

        /** Reach is credited to the one test that runs. */
        @Override
        public void alter(List<XmlSuite> suites) {
            for (XmlSuite suite : suites) {
                suite.setParallel(XmlSuite.ParallelMode.NONE);
                suite.setDataProviderThreadCount(1);
                suite.getTests().forEach(test -> test.setParallel(XmlSuite.ParallelMode.NONE));
            }
        }

        @Override
        public List<IMethodInstance> intercept(List<IMethodInstance> methods, ITestContext context) {
            List<ITestNGMethod> all =
                    methods.stream().map(IMethodInstance::getMethod).toList();
            Deque<ITestNGMethod> pending = new ArrayDeque<>(all);
            pending.removeIf(method -> !selection.has(id(method))
                    || Driver.isFilteredOut(settings, method.getTestClass().getName(), method.getMethodName()));
            Set<String> wanted = new HashSet<>();
            while (!pending.isEmpty()) {
                ITestNGMethod method = pending.pop();
                if (wanted.add(id(method))) {
                    all.stream().filter(other -> dependsOn(method, other)).forEach(pending::add);
                }
            }
            return new ArrayList<>(methods.stream()
                    .filter(each -> wanted.contains(id(each.getMethod())))
                    .toList());
        }

        private static boolean dependsOn(ITestNGMethod method, ITestNGMethod other) {
            return Arrays.stream(method.getMethodsDependedUpon())
                            .anyMatch(name -> other.getMethodName().matches(name.substring(name.lastIndexOf('.') + 1)))
                    || Arrays.stream(method.getGroupsDependedUpon())
                            .anyMatch(group -> Arrays.stream(other.getGroups()).anyMatch(each -> each.matches(group)));
        }

        @Override
        public void beforeConfiguration(ITestResult result) {
            ITestNGMethod method = result.getMethod();
            if (method.isBeforeClassConfiguration() || method.isBeforeMethodConfiguration()) {
                enter(result);
            } else if (!method.isAfterClassConfiguration() && !method.isAfterMethodConfiguration()) {
                // What a suite or a group sets up, any test may see.
                recorder.classFinished();
                openClass = null;
            }
        }

        private void enter(ITestResult result) {
            String name = result.getTestClass().getName();
            if (!name.equals(openClass)) {
                recorder.classFinished();
                recorder.classStarted(name);
                openClass = name;
            }
        }

        @Override
        public void onConfigurationFailure(ITestResult result) {
            ITestNGMethod method = result.getMethod();
            String testClass = result.getTestClass().getName();
            if (lastTest != null && method.isAfterMethodConfiguration()) {
                finish(lastTest, Status.FAILED, result.getThrowable());
            } else if (method.isAfterClassConfiguration()
                    || method.isAfterGroupsConfiguration()
                    || method.isAfterTestConfiguration()
                    || method.isAfterSuiteConfiguration()) {
                recorder.teardownFailed(testClass, result.getThrowable());
            } else {
                recorder.failedOutsideTests(testClass, result.getThrowable());
            }
        }

        @Override
        public void onTestStart(ITestResult result) {
            enter(result);
            lastTest = result;
            recorder.testStarted(id(result.getMethod()));
        }

        @Override
        public void onTestSuccess(ITestResult result) {
            finish(result, Status.PASSED, null);
        }

        @Override
        public void onTestFailedButWithinSuccessPercentage(ITestResult result) {
            finish(result, Status.PASSED, null);
        }

        @Override
        public void onTestFailure(ITestResult result) {
            finish(result, Status.FAILED, result.getThrowable());
        }

        @Override
        public void onTestSkipped(ITestResult result) {
            // TestNG reports an attempt that it will repeat as skipped.
            if (!result.wasRetried()) {
                finish(result, Status.SKIPPED, null);
            }
        }

        private void finish(ITestResult result, Status status, Throwable failure) {
            String testClass = result.getTestClass().getName();
            String name = Driver.name(testClass, result.getMethod().getMethodName());
            recorder.testFinished(id(result.getMethod()), name, testClass, status, failure);
        }
    }
}
