package kalku.maven;

import java.util.ArrayList;
import java.util.List;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.Plugin;
import org.apache.maven.model.PluginExecution;
import org.apache.maven.project.MavenProject;

/**
 * One execution of Surefire or Failsafe whose tests judge wekufe.
 *
 * @param task empty for a module's first run of tests, and else a name for this one
 */
record TestRun(String task, Plugin plugin, PluginExecution execution, Configuration configuration) {
    static final String SUREFIRE = "maven-surefire-plugin";
    static final String FAILSAFE = "maven-failsafe-plugin";

    /** Surefire's first execution, its others in the phase test, and with java.failsafe those of later phases. */
    static List<TestRun> allOf(MavenSession session, MavenProject project) {
        boolean late = Boolean.parseBoolean(session.getUserProperties().getProperty("kalku.failsafe"));
        List<TestRun> runs = new ArrayList<>();
        for (String name : late ? List.of(SUREFIRE, FAILSAFE) : List.of(SUREFIRE)) {
            Plugin plugin = project.getPlugin("org.apache.maven.plugins:" + name);
            for (PluginExecution execution : Configuration.executions(plugin, goalOf(name))) {
                String task = runs.isEmpty() ? "" : name.split("-")[1] + "@" + execution.getId();
                Configuration configuration = Configuration.of(session, project, plugin, execution);
                TestRun run = new TestRun(task, plugin, execution, configuration);
                boolean early = execution.getPhase() == null || execution.getPhase().equals("test");
                if (!run.isSkipped() && (runs.isEmpty() || early || late)) {
                    runs.add(run);
                }
            }
        }
        return runs;
    }

    static String goalOf(String plugin) {
        return plugin.equals(FAILSAFE) ? "integration-test" : "test";
    }

    boolean isFailsafe() {
        return plugin.getArtifactId().equals(FAILSAFE);
    }

    /** The name of the property that stands in for a parameter. */
    String property(String parameter) {
        return (isFailsafe() ? "failsafe." : "surefire.") + parameter;
    }

    private boolean isSkipped() {
        return configuration.isTrue("skip", "maven.test.skip")
                || configuration.isTrue("skipTests", "skipTests")
                || isFailsafe() && configuration.isTrue("skipITs", "skipITs");
    }
}
