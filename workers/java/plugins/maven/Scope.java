package kalku.maven;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.maven.model.Profile;
import org.apache.maven.model.Resource;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/** What the POMs say of one file in scope, before any plugin has run. */
record Scope(List<MavenProject> projects, Path file) {
    /** The modules that may compile it as main code. */
    List<MavenProject> owners() {
        List<MavenProject> listed = projects.stream()
                .filter(project -> holds(project, project.getCompileSourceRoots().stream()))
                .toList();
        if (!listed.isEmpty() || isTest()) {
            return listed;
        }
        // A plugin of the nearest module may still add the file's folder as a source root.
        return projects.stream()
                .filter(project -> holds(project, Stream.of(".")))
                .max(Comparator.comparingInt(
                        project -> project.getBasedir().getPath().length()))
                .stream()
                .toList();
    }

    /** One of the roles that kalku.build.Model lists. */
    Optional<String> role() {
        if (isTest()) {
            return Optional.of("test");
        }
        return projects.stream()
                .flatMap(project -> project.getOriginalModel().getProfiles().stream()
                        .filter(profile -> isOff(project, profile) && holds(project, foldersAddedBy(profile))))
                .findFirst()
                .map(profile -> "profile " + profile.getId());
    }

    private boolean isTest() {
        return projects.stream()
                .anyMatch(project -> holds(project, project.getTestCompileSourceRoots().stream())
                        || holds(project, project.getTestResources().stream().map(Resource::getDirectory)));
    }

    private boolean holds(MavenProject project, Stream<String> folders) {
        return folders.map(folder -> folder.replaceFirst("^\\$\\{(project\\.)?basedir}/", ""))
                .anyMatch(folder -> file.startsWith(
                        project.getBasedir().toPath().resolve(folder).normalize()));
    }

    private static boolean isOff(MavenProject project, Profile profile) {
        return project.getActiveProfiles().stream()
                .noneMatch(active -> active.getId().equals(profile.getId()));
    }

    /** Its modules, and the sources that it adds with the Build Helper plugin. */
    private static Stream<String> foldersAddedBy(Profile profile) {
        if (profile.getBuild() == null) {
            return profile.getModules().stream();
        }
        Stream<String> sources = profile.getBuild().getPlugins().stream()
                .flatMap(plugin -> plugin.getExecutions().stream())
                .filter(execution -> execution.getGoals().contains("add-source"))
                .flatMap(execution -> Stream.ofNullable(
                        Configuration.copy(execution.getConfiguration()).getChild("sources")))
                .flatMap(list -> Arrays.stream(list.getChildren()))
                .map(Xpp3Dom::getValue)
                .flatMap(Stream::ofNullable);
        return Stream.concat(profile.getModules().stream(), sources);
    }
}
