package kalku.maven;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.Plugin;
import org.apache.maven.model.PluginExecution;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.xml.Xpp3Dom;

/** The configuration of one execution of a plugin, with the properties that the build has set by now filled in. */
record Configuration(MavenSession session, MavenProject project, Xpp3Dom root) {
    /** Surefire fills in <code>@{name}</code> late, and its own fork number. */
    private static final Pattern PROPERTY = Pattern.compile("[$@]\\{(?!surefire\\.(?:fork|thread)Number)([^}]+)}");

    /** One for each execution of a goal, the default execution first. */
    static List<Configuration> of(MavenSession session, MavenProject project, String artifactId, String goal) {
        Plugin plugin = project.getPlugin("org.apache.maven.plugins:" + artifactId);
        return executions(plugin, goal).stream()
                .map(execution -> of(session, project, plugin, execution))
                .toList();
    }

    static Configuration of(MavenSession session, MavenProject project, Plugin plugin, PluginExecution execution) {
        Xpp3Dom merged = Xpp3Dom.mergeXpp3Dom(copy(execution.getConfiguration()), copy(plugin.getConfiguration()));
        return new Configuration(session, project, merged);
    }

    /** A plugin that is null has none. */
    static List<PluginExecution> executions(Plugin plugin, String goal) {
        List<PluginExecution> found = new ArrayList<>();
        for (PluginExecution execution : plugin == null ? List.<PluginExecution>of() : plugin.getExecutions()) {
            if (execution.getGoals().contains(goal) && !"none".equals(execution.getPhase())) {
                found.add(execution.getId().equals("default-" + goal) ? 0 : found.size(), execution);
            }
        }
        return found;
    }

    static Xpp3Dom copy(Object configuration) {
        return configuration == null ? new Xpp3Dom("configuration") : new Xpp3Dom((Xpp3Dom) configuration);
    }

    /** A parameter, or else the first of the properties that stand in for it; empty when none is set. */
    String text(String parameter, String... properties) {
        Xpp3Dom child = root.getChild(parameter);
        return child != null && child.getValue() != null
                ? fill(child.getValue())
                : Arrays.stream(properties)
                        .map(this::property)
                        .filter(Objects::nonNull)
                        .findFirst()
                        .map(this::fill)
                        .orElse("");
    }

    boolean isTrue(String parameter, String... properties) {
        return Boolean.parseBoolean(text(parameter, properties));
    }

    /** A list given as elements, or as one value. */
    List<String> list(String parameter, String... properties) {
        List<Configuration> items = children(parameter);
        return (items.isEmpty()
                        ? Stream.of(text(parameter, properties))
                        : items.stream().map(Configuration::value))
                .filter(item -> !item.isBlank())
                .toList();
    }

    List<Configuration> children(String parameter) {
        Xpp3Dom child = root.getChild(parameter);
        return child == null
                ? List.of()
                : Arrays.stream(child.getChildren())
                        .map(each -> new Configuration(session, project, each))
                        .toList();
    }

    /** The key of an entry in a map or in properties, which may be written with name and value elements. */
    String name() {
        return root.getChild("name") == null ? root.getName() : text("name");
    }

    String value() {
        return root.getValue() == null ? text("value") : fill(root.getValue());
    }

    /** What nothing set, such as the agent of the coverage plugin that did not run, is left empty. */
    private String fill(String text) {
        return PROPERTY.matcher(text).replaceAll(this::replacement).strip();
    }

    private String replacement(MatchResult reference) {
        return Matcher.quoteReplacement(Objects.requireNonNullElse(property(reference.group(1)), ""));
    }

    private String property(String name) {
        if (name.equals("settings.localRepository")) {
            return session.getLocalRepository().getBasedir();
        }
        String fallback = project.getProperties().getProperty(name);
        return session.getUserProperties()
                .getProperty(name, session.getSystemProperties().getProperty(name, fallback));
    }
}
