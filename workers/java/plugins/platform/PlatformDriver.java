package kalku.runner;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import kalku.runner.Outcome.Status;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.LauncherDiscoveryRequest;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** JUnit 5 and 6, and any other engine of the JUnit Platform. A test is a method with all its invocations. */
public final class PlatformDriver implements Driver {
    @Override
    public void run(Job.Selection selection, Map<String, String> settings, Recorder recorder) throws Exception {
        List<DiscoverySelector> selectors = new ArrayList<>();
        selection.only().forEach(id -> selectors.add(DiscoverySelectors.selectUniqueId(id)));
        if (selection.only().isEmpty()) {
            for (String name : selection.classes()) {
                selectors.add(DiscoverySelectors.selectClass(Driver.load(name)));
            }
        }
        Map<String, String> parameters = new HashMap<>(settings);
        // Reach is credited to the one test that runs.
        parameters.put("junit.jupiter.execution.parallel.enabled", "false");
        parameters.put("junit.vintage.execution.parallel.enabled", "false");
        PostDiscoveryFilter wanted = test -> FilterResult.includedIf(isWanted(test, selection, settings));
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request()
                .selectors(selectors)
                .configurationParameters(parameters)
                .filters(wanted);
        if (!Driver.list(settings, GROUPS).isEmpty()) {
            request.filters(TagFilter.includeTags(Driver.list(settings, GROUPS)));
        }
        if (!Driver.list(settings, EXCLUDED_GROUPS).isEmpty()) {
            request.filters(TagFilter.excludeTags(Driver.list(settings, EXCLUDED_GROUPS)));
        }
        LauncherDiscoveryRequest built = request.build();
        if (built.getConfigurationParameters()
                        .get("junit.jupiter.testinstance.lifecycle.default")
                        .isPresent()
                || selection.only().stream().anyMatch(id -> !id.startsWith("[engine:junit-"))) {
            recorder.sharesObjects();
        }
        LauncherFactory.create().execute(built, new Listener(recorder));
    }

    private static boolean isWanted(TestDescriptor test, Job.Selection selection, Map<String, String> settings) {
        return !selection.except().contains(test.getUniqueId().toString())
                && !(test.getSource().orElse(null) instanceof MethodSource method
                        && Driver.isFilteredOut(settings, method.getClassName(), method.getMethodName()));
    }

    private static final class Listener implements TestExecutionListener {
        private final Recorder recorder;
        private TestIdentifier openClass;
        private TestIdentifier openTest;
        private Status status;
        private Throwable failure;

        Listener(Recorder recorder) {
            this.recorder = recorder;
        }

        @Override
        public void executionStarted(TestIdentifier node) {
            if (openTest == null && isTest(node)) {
                openTest = node;
                status = Status.SKIPPED;
                failure = null;
                recorder.testStarted(node.getUniqueId());
            } else if (openTest == null
                    && openClass == null
                    && node.getParentId().isPresent()) {
                openClass = node;
                recorder.classStarted();
            }
        }

        @Override
        public void executionSkipped(TestIdentifier node, String reason) {
            if (openTest == null && isTest(node)) {
                recorder.testFinished(node.getUniqueId(), name(node), testClass(node), Status.SKIPPED, null);
            }
        }

        @Override
        public void executionFinished(TestIdentifier node, TestExecutionResult result) {
            boolean failed = result.getStatus() == TestExecutionResult.Status.FAILED;
            if (openTest == null) {
                if (failed) {
                    recorder.failedOutsideTests(
                            testClass(node), result.getThrowable().orElse(null));
                }
                if (node.equals(openClass)) {
                    openClass = null;
                    recorder.classFinished();
                }
                return;
            }
            if (failed && status != Status.FAILED) {
                status = Status.FAILED;
                failure = result.getThrowable().orElse(null);
            } else if (status == Status.SKIPPED && result.getStatus() == TestExecutionResult.Status.SUCCESSFUL) {
                status = Status.PASSED;
            }
            // A failed invocation is told at once: a later one may hang or end the JVM.
            if (failed || node.equals(openTest)) {
                recorder.testFinished(openTest.getUniqueId(), name(openTest), testClass(openTest), status, failure);
            }
            if (node.equals(openTest)) {
                openTest = null;
            }
        }

        private static boolean isTest(TestIdentifier node) {
            return node.isTest() || node.getSource().orElse(null) instanceof MethodSource;
        }

        private String name(TestIdentifier node) {
            return node.getSource().orElse(null) instanceof MethodSource method
                    ? Driver.name(method.getClassName(), method.getMethodName())
                    : node.getDisplayName();
        }

        /** The class that was selected to find this node, which for a nested class or a suite is not its own. */
        private String testClass(TestIdentifier node) {
            TestSource source =
                    (openClass == null ? node : openClass).getSource().orElse(null);
            return source instanceof ClassSource type ? type.getClassName() : "";
        }
    }
}
