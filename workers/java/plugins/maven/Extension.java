package kalku.maven;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.MavenExecutionException;
import org.apache.maven.artifact.DependencyResolutionRequiredException;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.execution.ProjectDependencyGraph;
import org.apache.maven.lifecycle.LifecycleExecutor;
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
            "rewrite-maven-plugin",
            "whitespace-maven-plugin",
            "sortpom-maven-plugin");

    /** Set by Maven, as components.xml asks. */
    private RepositorySystem repositories;

    private LifecycleExecutor lifecycle;

    private final Packaging packaging = new Packaging();
    private final Set<MavenProject> affected = new HashSet<>();

    @Override
    public void afterProjectsRead(MavenSession session) throws MavenExecutionException {
        ProjectDependencyGraph graph = session.getProjectDependencyGraph();
        try {
            List<String> roles = new ArrayList<>();
            for (String file : Files.readAllLines(model(session).resolve("scope"))) {
                Scope scope = new Scope(session.getProjects(), Path.of(file));
                scope.role().ifPresent(role -> roles.add(role + "\t" + file));
                for (MavenProject owner : scope.owners()) {
                    affected.add(owner);
                    affected.addAll(graph.getDownstreamProjects(owner, true));
                }
            }
            Files.write(model(session).resolve("roles"), roles);
            Path tree = Path.of(Files.readString(model(session).resolve("tree")));
            if (isPlain(session)) {
                PlainRun.choose(session, tree, model(session).resolve("chosen"));
            }
            session.getProjects().forEach(project -> BuildFolders.keepInside(tree, project));
            if (session.getProjects().size() > 1 && !affected.isEmpty()) {
                Files.writeString(model(session).resolve("has-siblings"), "");
            }
        } catch (IOException e) {
            throw new MavenExecutionException(e.toString(), e);
        }
        if (affected.isEmpty()) {
            // Only tests changed, so nothing needs compiling.
            session.getRequest().setGoals(List.of("validate"));
        }
        Set<MavenProject> needed = new HashSet<>(affected);
        affected.forEach(project -> needed.addAll(graph.getUpstreamProjects(project, true)));
        needed.add(session.getTopLevelProject());
        session.setProjects(new ArrayList<>(
                session.getProjects().stream().filter(needed::contains).toList()));
        for (MavenProject project : session.getProjects()) {
            Jacoco.keepJavaLangOpen(session, project);
            project.getBuild().getPlugins().removeIf(plugin -> CHECKERS.contains(plugin.getArtifactId()));
            project.getBuild().flushPluginMap();
        }
        if (session.getGoals().contains("package")) {
            packaging.removeOtherGoals(session, lifecycle, isPlain(session));
        }
    }

    @Override
    public void afterSessionEnd(MavenSession session) throws MavenExecutionException {
        if (session.getResult().hasExceptions() || isPlain(session)) {
            return;
        }
        packaging.restoreGoals();
        for (MavenProject project : session.getProjects()) {
            if (affected.contains(project) && !project.getPackaging().equals("pom")) {
                try {
                    describe(session, project);
                } catch (IOException | RepositoryException | DependencyResolutionRequiredException e) {
                    throw new MavenExecutionException(project.getArtifactId() + ": " + e.getMessage(), e);
                }
            }
        }
    }

    private void describe(MavenSession session, MavenProject project)
            throws IOException, RepositoryException, DependencyResolutionRequiredException {
        List<TestRun> runs = TestRun.allOf(session, project);
        for (int i = 0; i < Math.max(1, runs.size()); i++) {
            Describer describer = new Describer(session, project, runs.isEmpty() ? null : runs.get(i), repositories);
            Path file = model(session).resolve(session.getProjects().indexOf(project) + "-" + i + ".properties");
            try (OutputStream out = Files.newOutputStream(file)) {
                describer.describe().store(out, null);
            }
            if (!runs.isEmpty() && session.getUserProperties().containsKey("kalku.fetch")) {
                describer.fetchRunner();
            }
        }
    }

    private static boolean isPlain(MavenSession session) {
        return session.getUserProperties().containsKey("kalku.plain");
    }

    private static Path model(MavenSession session) {
        return Path.of(session.getUserProperties().getProperty("kalku.model"));
    }
}
