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
import kalku.sites.Unit;

/** Brings the build's classes up to date with edits that no other file can be compiled against. */
public record Edits(Workspace workspace, List<Module> modules, Javac javac) {
    /** The folder holds the file as it was. Any other edit is refused, and kalku then runs the build tool again. */
    public void compile(String name, Path before) throws IOException {
        Path file = workspace.tree().resolve(name);
        List<SourceSet> holders = modules.stream()
                .flatMap(module -> module.sourceSets().stream())
                .filter(each -> each.holds(file))
                .toList();
        if (holders.size() != 1) {
            throw new UserError(name + " is not in exactly one source set that was built");
        }
        SourceSet sources = holders.get(0);
        Compilation compilation = new Compilation(javac, sources, workspace.classes());
        String text = compilation.read(file);
        String was = compilation.read(before.resolve(name));
        Unit unit = compilation.parse(file, text);
        if (usesOwnJars()
                || !FileFacts.wasCompiled(unit, sources)
                || !Body.outline(unit).equals(Body.outline(compilation.parse(file, was)))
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
