package kalku.compile;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import kalku.build.Module;
import kalku.build.Module.SourceSet;
import kalku.build.UserError;
import kalku.build.Workspace;
import kalku.sites.Body;
import kalku.sites.FileFacts;
import kalku.sites.ParsedFile;

/** In a session, recompiles a file whose edit cannot affect other files: one inside method bodies, or to tests. */
public record Edits(Workspace workspace, List<Module> modules, Javac javac) {
    /** The folder {@code before} holds the old file. After a refusal, kalku starts afresh with the build tool. */
    public void compile(String name, Path before) throws IOException {
        Path file = workspace.tree().resolve(name);
        List<SourceSet> holders = modules.stream()
                .flatMap(module -> module.sourceSets().stream())
                .filter(each -> each.holds(file))
                .distinct()
                .toList();
        if (holders.size() != 1) {
            throw new UserError(name + " is not in exactly one source set that was built");
        }
        SourceSet sources = holders.get(0);
        Compilation compilation = new Compilation(javac, sources, workspace.classes());
        String text = compilation.read(file);
        String was = compilation.read(before.resolve(name));
        ParsedFile parsed = compilation.parse(file, text);
        if (usesOwnJars()
                || !FileFacts.wasCompiled(parsed, sources)
                || !Body.outline(parsed).equals(Body.outline(compilation.parse(file, was)))
                || !javac.compile(Map.of(file, text), compilation.setup(), sources.classes())
                        .isEmpty()) {
            throw new UserError("the edit of " + name + " needs the build tool");
        }
    }

    private boolean usesOwnJars() {
        return modules.stream()
                .flatMap(module -> module.tests().classPath().stream())
                .anyMatch(entry ->
                        entry.startsWith(workspace.tree()) && entry.toString().endsWith(".jar"));
    }
}
