package kalku.maven;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.MavenExecutionException;
import org.apache.maven.artifact.DependencyResolutionRequiredException;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.execution.ProjectDependencyGraph;
import org.apache.maven.project.MavenProject;
import org.eclipse.aether.RepositoryException;
import org.eclipse.aether.RepositorySystem;

/**
 * Runs inside Maven. It narrows the build to what the change can affect, and describes those modules
 * once they are compiled.
 */
public final class Extension extends AbstractMavenLifecycleParticipant {
    /**
     * Plugins that judge or reformat code. No test depends on them, and a coverage minimum must not decide
     * a verdict.
     */
    private static final Set<String> CHECKERS = Set.of(
            "jacoco-maven-plugin",
            "maven-enforcer-plugin",
            "apache-rat-plugin",
            "maven-checkstyle-plugin",
            "maven-pmd-plugin",
            "spotbugs-maven-plugin",
            "animal-sniffer-maven-plugin",
            "forbiddenapis",
            "modernizer-maven-plugin",
            "maven-artifact-plugin",
            "spotless-maven-plugin",
            "fmt-maven-plugin",
            "formatter-maven-plugin",
            "impsort-maven-plugin",
            "spring-javaformat-maven-plugin",
            "sortpom-maven-plugin");

    /** Set by Maven, as components.xml asks. */
    private RepositorySystem repositories;

    private final Set<MavenProject> affected = new HashSet<>();

    @Override
    public void afterProjectsRead(MavenSession session) throws MavenExecutionException {
        ProjectDependencyGraph graph = session.getProjectDependencyGraph();
        try {
            for (String file : Files.readAllLines(model(session).resolve("scope"))) {
                List<MavenProject> owners = owners(session.getProjects(), Path.of(file));
                affected.addAll(owners);
                owners.forEach(owner -> affected.addAll(graph.getDownstreamProjects(owner, true)));
            }
        } catch (IOException e) {
            throw new MavenExecutionException(e.toString(), e);
        }
        Set<MavenProject> needed = new HashSet<>(affected);
        affected.forEach(project -> needed.addAll(graph.getUpstreamProjects(project, true)));
        needed.add(session.getTopLevelProject());
        session.setProjects(new ArrayList<>(
                session.getProjects().stream().filter(needed::contains).toList()));
        for (MavenProject project : session.getProjects()) {
            project.getBuild().getPlugins().removeIf(plugin -> CHECKERS.contains(plugin.getArtifactId()));
            project.getBuild().flushPluginMap();
        }
    }

    /** Those that list the file's folder as a source root, or else the nearest: a plugin may add the root later. */
    private static List<MavenProject> owners(List<MavenProject> projects, Path file) {
        List<MavenProject> listed = projects.stream()
                .filter(project -> project.getCompileSourceRoots().stream()
                        .anyMatch(root -> file.startsWith(Path.of(root).normalize())))
                .toList();
        return !listed.isEmpty()
                ? listed
                : projects.stream()
                        .filter(project ->
                                file.startsWith(project.getBasedir().toPath().normalize()))
                        .max(Comparator.comparingInt(
                                project -> project.getBasedir().getPath().length()))
                        .stream()
                        .toList();
    }

    @Override
    public void afterSessionEnd(MavenSession session) throws MavenExecutionException {
        if (session.getResult().hasExceptions()) {
            return;
        }
        for (MavenProject project : session.getProjects()) {
            if (affected.contains(project) && !project.getPackaging().equals("pom")) {
                Path file = model(session).resolve(session.getProjects().indexOf(project) + ".properties");
                try (OutputStream out = Files.newOutputStream(file)) {
                    new Describer(session, project, repositories).describe().store(out, null);
                } catch (IOException | RepositoryException | DependencyResolutionRequiredException e) {
                    throw new MavenExecutionException(project.getArtifactId() + ": " + e.getMessage(), e);
                }
            }
        }
    }

    private static Path model(MavenSession session) {
        return Path.of(session.getUserProperties().getProperty("kalku.model"));
    }
}
