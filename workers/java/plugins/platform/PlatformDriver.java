package kalku.runner;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
                .isPresent()) {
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
        /** The containers that have begun, and in which no test has begun yet. */
        private final Set<TestIdentifier> settingUp = new HashSet<>();

        private TestIdentifier openClass;
        private TestIdentifier openTest;
        private boolean passed;
        private int skips;

        Listener(Recorder recorder) {
            this.recorder = recorder;
        }

        @Override
        public void executionStarted(TestIdentifier node) {
            if (openTest != null) {
                return;
            }
            if (isTest(node)) {
                openTest = node;
                passed = false;
                settingUp.clear();
                if (!node.getUniqueId().startsWith("[engine:junit-")) {
                    // Nothing is known of how other engines keep their tests apart.
                    recorder.sharesObjects();
                }
                recorder.testStarted(node.getUniqueId());
                return;
            }
            settingUp.add(node);
            if (openClass == null && node.getParentId().isPresent()) {
                openClass = node;
                recorder.classStarted(testClass(node));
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
            Throwable failure = result.getThrowable().orElse(null);
            Status status =
                    switch (result.getStatus()) {
                        case SUCCESSFUL -> Status.PASSED;
                        case ABORTED -> Status.SKIPPED;
                        case FAILED -> Status.FAILED;
                    };
            if (openTest == null) {
                containerFinished(node, status == Status.FAILED, failure);
                return;
            }
            // A failed invocation is reported at once, since a later one may hang or end the JVM.
            if (status == Status.FAILED) {
                finish(status, failure);
            } else if (status == Status.SKIPPED) {
                skips++;
            } else if (node.isTest()) {
                passed = true;
            }
            if (node.equals(openTest)) {
                // A parameterized test succeeds even if every one of its invocations skipped itself.
                if (status != Status.FAILED && (passed || skips == 0)) {
                    finish(Status.PASSED, null);
                }
                for (; skips > 0; skips--) {
                    finish(Status.SKIPPED, null);
                }
                openTest = null;
            }
        }

        private void finish(Status status, Throwable failure) {
            recorder.testFinished(openTest.getUniqueId(), name(openTest), testClass(openTest), status, failure);
        }

        private void containerFinished(TestIdentifier node, boolean failed, Throwable failure) {
            boolean ranNoTest = settingUp.remove(node);
            if (failed && ranNoTest) {
                recorder.failedOutsideTests(testClass(node), failure);
            } else if (failed) {
                recorder.teardownFailed(testClass(node), failure);
            }
            if (node.equals(openClass)) {
                openClass = null;
                recorder.classFinished();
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
