package kalku.maven;

import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.Plugin;
import org.apache.maven.model.PluginExecution;
import org.apache.maven.project.MavenProject;

/** From 0.8.3 to 0.8.8, JaCoCo's agent opens java.lang to the tests, and old mocking libraries rely on that. */
final class Jacoco {
    private Jacoco() {}

    /** Opens it in the agent's place, through the property that would have named the agent. */
    static void keepJavaLangOpen(MavenSession session, MavenProject project) {
        Plugin plugin = project.getPlugin("org.jacoco:jacoco-maven-plugin");
        if (plugin == null || !String.valueOf(plugin.getVersion()).matches("0\\.8\\.[3-8]")) {
            return;
        }
        for (PluginExecution execution : Configuration.executions(plugin, "prepare-agent")) {
            String chosen = Configuration.of(session, project, plugin, execution)
                    .text("propertyName", "jacoco.propertyName");
            String property = chosen.isEmpty() ? "argLine" : chosen;
            String others = project.getProperties().getProperty(property, "");
            project.getProperties().setProperty(property, "--add-opens=java.base/java.lang=ALL-UNNAMED " + others);
        }
    }
}
