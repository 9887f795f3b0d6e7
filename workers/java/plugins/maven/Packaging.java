package kalku.maven;

import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.maven.MavenExecutionException;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.lifecycle.LifecycleExecutor;
import org.apache.maven.model.PluginExecution;
import org.apache.maven.plugin.MojoExecution;
import org.apache.maven.project.MavenProject;

/** Limits a build that goes on to the phase package to making archives. Other goals there may test or publish. */
final class Packaging {
    private static final Set<String> LATE_PHASES = Set.of("test", "prepare-package", "package");
    private static final Set<String> ARCHIVERS = Set.of(
            "maven-jar-plugin",
            "maven-war-plugin",
            "maven-ejb-plugin",
            "maven-shade-plugin",
            "maven-assembly-plugin",
            "maven-resources-plugin",
            "maven-dependency-plugin",
            "maven-bundle-plugin",
            "bnd-maven-plugin",
            "moditect-maven-plugin",
            "build-helper-maven-plugin");

    private final Map<PluginExecution, List<String>> originalGoals = new IdentityHashMap<>();

    void removeOtherGoals(MavenSession session, LifecycleExecutor lifecycle, boolean keepTests)
            throws MavenExecutionException {
        MavenProject current = session.getCurrentProject();
        for (MavenProject project : session.getProjects()) {
            session.setCurrentProject(project);
            for (MojoExecution step : steps(session, lifecycle)) {
                boolean kept = ARCHIVERS.contains(step.getArtifactId())
                        || keepTests && List.of(TestRun.SUREFIRE, TestRun.FAILSAFE).contains(step.getArtifactId());
                if (LATE_PHASES.contains(step.getLifecyclePhase()) && !kept) {
                    remove(step);
                }
            }
        }
        session.setCurrentProject(current);
    }

    /** The description of a module needs Surefire's goals. */
    void restoreGoals() {
        originalGoals.forEach(PluginExecution::setGoals);
    }

    private static List<MojoExecution> steps(MavenSession session, LifecycleExecutor lifecycle)
            throws MavenExecutionException {
        try {
            return lifecycle.calculateExecutionPlan(session, false, "package").getMojoExecutions();
        } catch (Exception e) {
            throw new MavenExecutionException(e.getMessage(), e);
        }
    }

    private void remove(MojoExecution step) {
        for (PluginExecution execution : step.getPlugin().getExecutions()) {
            if (execution.getId().equals(step.getExecutionId())) {
                originalGoals.putIfAbsent(execution, execution.getGoals());
                execution.setGoals(execution.getGoals().stream()
                        .filter(goal -> !goal.equals(step.getGoal()))
                        .toList());
            }
        }
    }
}
