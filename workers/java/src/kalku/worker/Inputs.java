package kalku.worker;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import kalku.build.BuildTool;
import kalku.build.Model;
import kalku.build.Module;
import kalku.build.Workspace;
import kalku.protocol.Reply;

/** Lists what a verdict depends on outside the copy of the repository, so that kalku can tell when it changes. */
final class Inputs {
    /** A JVM argument that loads code or more arguments from a file. */
    private static final Pattern FILE_ARGUMENT = Pattern.compile("(?:-javaagent:|-agentpath:|@)(/[^=]+).*");

    private Inputs() {}

    static Reply.Prepared describe(Workspace workspace, Model model, BuildTool buildTool) {
        Set<Path> inputs = new TreeSet<>(buildTool.userSettings());
        inputs.add(Path.of(System.getProperty("java.home"), "release"));
        inputs.addAll(filesNamedIn(workspace.settings().jvmArgs()));
        model.modules().forEach(module -> inputs.addAll(of(module)));
        // A folder above the copy, as in a resource directory of "..", belongs to kalku and not to the project.
        inputs.removeIf(path -> path.startsWith(workspace.tree()) || workspace.tree().startsWith(path));

        List<String> files = new ArrayList<>();
        List<String> folders = new ArrayList<>();
        inputs.forEach(path -> (Files.isDirectory(path) ? folders : files).add(path.toString()));
        String jdk = "JDK " + Runtime.version();
        String toolchain = jdk + " (" + System.getProperty("java.home") + "), " + buildTool.name();
        // Only the build tool can tell whether a snapshot has a newer version, and a cached run does not start it.
        String uncacheable = files.stream()
                .filter(file -> file.contains("-SNAPSHOT"))
                .findFirst()
                .map(file -> "the build depends on the snapshot " + Path.of(file).getFileName())
                .orElse(null);
        return new Reply.Prepared(toolchain, uncacheable == null ? jdk : null, uncacheable, files, folders);
    }

    private static List<Path> of(Module module) {
        List<Path> inputs = new ArrayList<>(module.inputs());
        inputs.addAll(module.tests().classPath());
        inputs.addAll(filesNamedIn(module.tests().jvmArguments()));
        for (Module.SourceSet sources : module.sourceSets()) {
            inputs.addAll(sources.roots());
            inputs.addAll(sources.classPath());
            inputs.addAll(sources.processors());
        }
        // In a Maven repository, the POM beside a jar decides which other jars come with it.
        inputs.addAll(inputs.stream()
                .filter(path -> path.toString().endsWith(".jar"))
                .map(jar -> Path.of(jar.toString().replaceFirst("\\.jar$", ".pom")))
                .filter(Files::exists)
                .toList());
        return inputs;
    }

    private static List<Path> filesNamedIn(List<String> jvmArguments) {
        return jvmArguments.stream()
                .map(FILE_ARGUMENT::matcher)
                .filter(Matcher::matches)
                .map(argument -> Path.of(argument.group(1)))
                .toList();
    }
}
