package kalku.maven;

import java.nio.file.Path;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.maven.model.Build;
import org.apache.maven.model.Plugin;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/** Moves build folders into kalku's copy. One named by an absolute path or a variable would be the user's own. */
final class BuildFolders {
    private BuildFolders() {}

    static void keepInside(Path tree, MavenProject project) {
        Build build = project.getBuild();
        move(tree, project, build.getDirectory(), "target");
        move(tree, project, build.getOutputDirectory(), "target/classes");
        move(tree, project, build.getTestOutputDirectory(), "target/test-classes");
    }

    /** Maven has already filled the folder in wherever the POM refers to it, so each of those places is changed. */
    private static void move(Path tree, MavenProject project, String folder, String inModule) {
        if (Path.of(folder).normalize().startsWith(tree)) {
            return;
        }
        Pattern old = Pattern.compile("(?<![\\w/.-])" + Pattern.quote(folder) + "(?![\\w.-])");
        String moved = Matcher.quoteReplacement(
                project.getBasedir().toPath().resolve(inModule).toString());
        UnaryOperator<String> change = text -> old.matcher(text).replaceAll(moved);

        Build build = project.getBuild();
        build.setDirectory(change.apply(build.getDirectory()));
        build.setOutputDirectory(change.apply(build.getOutputDirectory()));
        build.setTestOutputDirectory(change.apply(build.getTestOutputDirectory()));
        build.getResources().forEach(resource -> resource.setDirectory(change.apply(resource.getDirectory())));
        build.getTestResources().forEach(resource -> resource.setDirectory(change.apply(resource.getDirectory())));
        project.getProperties().replaceAll((name, value) -> change.apply(value.toString()));
        for (Plugin plugin : build.getPlugins()) {
            changeValues(plugin.getConfiguration(), change);
            plugin.getExecutions().forEach(execution -> changeValues(execution.getConfiguration(), change));
        }
    }

    private static void changeValues(Object configuration, UnaryOperator<String> change) {
        if (configuration instanceof Xpp3Dom element) {
            if (element.getValue() != null) {
                element.setValue(change.apply(element.getValue()));
            }
            for (Xpp3Dom child : element.getChildren()) {
                changeValues(child, change);
            }
        }
    }
}
