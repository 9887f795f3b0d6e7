package kalku.build;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.function.UnaryOperator;
import kalku.runner.Driver;

/**
 * Reads the properties file that the Maven extension or the Gradle script wrote for a module. A list
 * has one item a line.
 */
final class Description {
    private static final Set<String> FLAGS = Set.of("-parameters", "--enable-preview", "-XDignore.symbol.file");
    private static final Set<String> WITH_VALUE =
            Set.of("--release", "-source", "--source", "-target", "--target", "--add-modules", "--add-exports");

    private final Map<String, String> values = new HashMap<>();
    private final Workspace workspace;

    Description(Path file, UnaryOperator<String> relocate, Workspace workspace) throws IOException {
        this.workspace = workspace;
        Properties properties = new Properties();
        try (InputStream in = Files.newInputStream(file)) {
            properties.load(in);
        }
        for (String key : properties.stringPropertyNames()) {
            values.put(
                    key,
                    relocate.apply(properties.getProperty(key))
                            .replaceAll("\\$\\{surefire\\.(fork|thread)Number}", Integer.toString(workspace.worker())));
        }
    }

    Module module() throws IOException {
        String folder = workspace.tree().relativize(Path.of(text("directory"))).toString();
        List<Module.SourceSet> others =
                list("others").stream().map(name -> sourceSet(name + ".")).toList();
        return new Module(
                folder.isEmpty() ? "." : folder,
                text("task"),
                sourceSet("main."),
                sourceSet("test."),
                others,
                paths("inputs"),
                tests());
    }

    private Module.SourceSet sourceSet(String prefix) {
        String encoding = text(prefix + "encoding");
        return new Module.SourceSet(
                paths(prefix + "roots"),
                Path.of(text(prefix + "classes")),
                paths(prefix + "outputs"),
                paths(prefix + "classPath"),
                paths(prefix + "processors"),
                compilerOptions(list(prefix + "options")),
                encoding.isEmpty() ? StandardCharsets.UTF_8 : Charset.forName(encoding));
    }

    /** Leaves out lint, -Werror and plugins such as Error Prone: a warning never decides a verdict. */
    private static List<String> compilerOptions(List<String> given) {
        List<String> words = given.stream()
                .flatMap(each -> List.of(each.startsWith("--") ? each.split("=", 2) : new String[] {each}).stream())
                .toList();
        List<String> kept = new ArrayList<>();
        for (int i = 0; i < words.size(); i++) {
            if (WITH_VALUE.contains(words.get(i)) && i + 1 < words.size()) {
                kept.add(words.get(i));
                // There is no named module here to export to.
                kept.add(words.get(++i).replaceFirst("=.*", "=ALL-UNNAMED"));
            } else if (FLAGS.contains(words.get(i)) || words.get(i).startsWith("-A")) {
                kept.add(words.get(i));
            }
        }
        return kept;
    }

    private Module.Tests tests() throws IOException {
        List<String> classes = new ArrayList<>();
        for (Path folder : paths("run.classes")) {
            classes.addAll(Folders.classNames(folder));
        }
        Map<String, String> settings = section("setting.");
        if (text("tool").equals("maven")) {
            classes.removeIf(Patterns.surefire(list("run.includes"), list("run.excludes"))
                    .negate());
            Patterns.surefireMethods(list("run.includes")).ifPresent(names -> settings.put(Driver.NAMES, names));
            Patterns.surefireExcludedMethods(list("run.excludes"))
                    .ifPresent(names -> settings.put(Driver.EXCLUDED_NAMES, names));
        } else {
            classes.removeIf(
                    Patterns.ant(list("run.includes"), list("run.excludes")).negate());
            Patterns.gradleFilter(list("run.names")).ifPresent(names -> settings.put(Driver.NAMES, names));
            Patterns.gradleFilter(list("run.excludedNames"))
                    .ifPresent(names -> settings.put(Driver.EXCLUDED_NAMES, names));
        }
        if (text("run.order").contains("alphabetical")) {
            classes.sort(text("run.order").startsWith("reverse") ? Comparator.reverseOrder() : null);
        }
        return new Module.Tests(
                text("run.framework"),
                classes,
                paths("run.classPath"),
                Path.of(text("run.directory")),
                list("run.jvmArguments"),
                section("env."),
                section("property."),
                settings,
                Boolean.parseBoolean(text("run.isolated")),
                moduleFolders());
    }

    /** Gradle uses the module path only for tests that are a module themselves. */
    private List<Path> moduleFolders() {
        List<Path> folders = new ArrayList<>(paths("run.classes"));
        if (text("tool").equals("maven")) {
            folders.addAll(paths("main.classes"));
        }
        boolean modular = !text("run.allowsModulePath").equals("false")
                && folders.stream().anyMatch(folder -> Files.exists(folder.resolve("module-info.class")));
        return modular ? folders : List.of();
    }

    private String text(String key) {
        return values.getOrDefault(key, "");
    }

    private List<String> list(String key) {
        return text(key).lines().filter(line -> !line.isBlank()).toList();
    }

    private List<Path> paths(String key) {
        return list(key).stream()
                .map(item -> Path.of(item).normalize())
                .distinct()
                .toList();
    }

    private Map<String, String> section(String prefix) {
        Map<String, String> section = new HashMap<>();
        values.forEach((key, value) -> {
            if (key.startsWith(prefix)) {
                section.put(key.substring(prefix.length()), value);
            }
        });
        return section;
    }
}
