package kalku.maven;

import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.stream.Collectors;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.Plugin;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/** Makes Maven itself run the tests that kalku.build.PlainCommands chose, all of them in the phase test. */
final class PlainRun {
    private PlainRun() {}

    static void choose(MavenSession session, Path tree, Path choices) throws IOException {
        Properties chosen = new Properties();
        try (Reader in = Files.newBufferedReader(choices)) {
            chosen.load(in);
        }
        for (MavenProject project : session.getProjects()) {
            List<TestRun> runs = TestRun.allOf(session, project);
            turnOffTests(project);
            for (TestRun run : runs) {
                String tests = chosen.getProperty(tree.relativize(project.getBasedir().toPath()) + ":" + run.task());
                if (tests != null) {
                    turnOn(run, tests);
                }
            }
        }
    }

    private static void turnOffTests(MavenProject project) {
        for (String name : List.of(TestRun.SUREFIRE, TestRun.FAILSAFE)) {
            Plugin plugin = project.getPlugin("org.apache.maven.plugins:" + name);
            if (plugin != null) {
                plugin.getExecutions().forEach(execution -> execution.setPhase("none"));
            }
        }
    }

    /** The tests are lines of {@code Class} or {@code Class#method}. With none, the build's own choice stands. */
    private static void turnOn(TestRun run, String tests) {
        Xpp3Dom configuration = Configuration.copy(run.execution().getConfiguration());
        set(configuration, "testFailureIgnore", "false");
        if (!tests.isEmpty()) {
            set(configuration, "test", tests.lines().map(PlainRun::pattern).collect(Collectors.joining(",")));
        }
        if (run.isFailsafe()) {
            set(configuration, "classesDirectory", "${project.build.outputDirectory}");
            run.execution().setGoals(List.of("integration-test", "verify"));
        }
        run.execution().setConfiguration(configuration);
        run.execution().setPhase("test");
    }

    /** JUnit 4 names the invocations of a parameterized test with brackets. */
    private static String pattern(String test) {
        return test.contains("#") ? test + "+" + test.split("#")[1] + "[*]" : test;
    }

    private static void set(Xpp3Dom configuration, String parameter, String value) {
        if (configuration.getChild(parameter) == null) {
            configuration.addChild(new Xpp3Dom(parameter));
        }
        configuration.getChild(parameter).setValue(value);
    }
}
