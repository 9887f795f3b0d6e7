package kalku.build;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.stream.Stream;
import javax.lang.model.SourceVersion;
import kalku.protocol.Reply;
import kalku.protocol.Request;

/** Answers the request plain: the commands with which Maven or Gradle itself compiles the tree and runs tests. */
public record PlainCommands(
        Workspace workspace, List<Module> modules, BuildTool tool, BuildTool.PluginCompiler plugins) {
    /**
     * @param files those that may be patched
     * @param baseline every test that is known
     */
    public Reply.Plain answer(Request.Plain request, List<String> files, Collection<Reply.Test> baseline)
            throws IOException, InterruptedException {
        Properties chosen = new Properties();
        for (Module module : modules) {
            String key = (module.folder().equals(".") ? "" : module.folder()) + ":" + module.task();
            choose(module, request, baseline).ifPresent(tests -> chosen.put(key, String.join("\n", tests)));
        }
        // An earlier answer must stay good, so each has a folder of its own.
        Path folder = Files.createTempDirectory(workspace.scratch(), "plain-");
        try (Writer out = Files.newBufferedWriter(folder.resolve("chosen"))) {
            chosen.store(out, null);
        }
        List<String> line = new ArrayList<>(tool.command());
        line.addAll(tool.options(workspace, folder, files, plugins));
        return new Reply.Plain(
                workspace.tree().relativize(workspace.project()).toString(),
                environment(),
                BuildTool.with(line, tool.compileGoal(workspace)),
                BuildTool.with(line, "-Dkalku.plain=true", tool.testGoal(workspace)),
                true);
    }

    /** Nothing if none of the module's tests is to run, and an empty list if all are. */
    private Optional<List<String>> choose(Module module, Request.Plain request, Collection<Reply.Test> baseline) {
        if (request.offered() != null) {
            Path file = workspace.tree().resolve(request.offered().file());
            return module.test().roots().stream()
                    .filter(root -> module.task().isEmpty() && file.startsWith(root))
                    .findFirst()
                    .map(root -> root.relativize(file).toString())
                    .map(name -> List.of(name.replaceFirst("\\.java$", "").replace('/', '.')));
        }
        Set<String> only = Set.copyOf(request.only());
        Set<String> skip = Set.copyOf(request.skip());
        List<Reply.Test> all = baseline.stream()
                .filter(test -> test.suite().equals(module.id()))
                .toList();
        if (only.isEmpty() && all.stream().noneMatch(test -> skip.contains(test.id()))) {
            return module.tests().classes().isEmpty() ? Optional.empty() : Optional.of(List.of());
        }
        Set<String> names = new LinkedHashSet<>();
        all.stream().filter(test -> only.isEmpty() || only.contains(test.id())).forEach(test -> names.add(name(test)));
        // The build tools cannot tell the invocations of one method apart.
        all.stream().filter(test -> skip.contains(test.id())).forEach(test -> names.remove(name(test)));
        // Some engines find tests in files, not in classes. Those run only along with all others.
        return names.isEmpty() ? Optional.empty() : Optional.of(names.contains("") ? List.of() : List.copyOf(names));
    }

    /** {@code Class#method}, or just the class where the test is no method. */
    private static String name(Reply.Test test) {
        String testClass = test.data().testClass();
        String[] parts = test.name().replaceFirst("\\[.*", "").split("\\.");
        if (parts.length != 2 || test.name().equals(testClass) || !SourceVersion.isIdentifier(parts[1])) {
            return testClass;
        }
        String inPackage = testClass.substring(0, testClass.lastIndexOf('.') + 1) + parts[0];
        // The package of a class that runs in a suite is not known.
        return (inPackage.startsWith(testClass) ? inPackage : parts[0]) + "#" + parts[1];
    }

    private List<String> environment() {
        Map<String, String> changed = BuildTool.process(workspace, tool.command()).environment();
        changed.putIfAbsent("LC_ALL", "");
        // The variable is the one way to reach the tests' JVM without replacing the build's own arguments.
        workspace.settings().jvmArgs().forEach(argument -> changed.merge(
                "JAVA_TOOL_OPTIONS", "\"" + argument + "\"", (before, added) -> before + " " + added));
        return Stream.of("JAVA_HOME", "JAVA_TOOL_OPTIONS", "MAVEN_OPTS", "LC_ALL")
                .map(name -> name + "=" + changed.get(name))
                .toList();
    }
}
