package kalku.compile;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;
import kalku.build.BuildTool;
import kalku.build.Folders;
import kalku.build.Module;
import kalku.build.UserError;
import kalku.build.Workspace;

/**
 * Compiles a wekufe with the build tool, for a constant that Kotlin, Groovy or Scala code may have copied. It works
 * in a second copy of the project, because the test JVMs hold the first one's jars open.
 */
record Rebuild(Workspace workspace, List<Module> modules, BuildTool buildTool, Plugins plugins) {
    /** Writes the classes that the patch changes to a folder. The result is the build's complaint, if it has one. */
    Optional<String> compile(String file, byte[] patched, Path output) throws IOException, InterruptedException {
        Path folder = workspace.scratch().resolve("rebuild");
        Workspace copy = workspace.movedTo(folder.resolve("tree"), folder.resolve("shared"));
        List<Path> built = modules.stream()
                .flatMap(module -> module.sourceSets().stream())
                .flatMap(sources -> sources.outputs().stream())
                .toList();
        Folders.empty(folder);
        // Without the old classes, no incremental compiler can overlook a file.
        Folders.copy(workspace.tree(), copy.tree(), path -> built.stream().noneMatch(path::startsWith));
        Files.delete(copy.tree().resolve(file));
        Files.write(copy.tree().resolve(file), patched);
        try {
            buildTool.build(copy, List.of(file), plugins::compile);
        } catch (UserError e) {
            return Optional.of(e.getMessage());
        }
        for (Path before : built) {
            copyChangedClasses(before, copy.tree().resolve(workspace.tree().relativize(before)), output);
        }
        Folders.empty(folder);
        return Optional.empty();
    }

    private static void copyChangedClasses(Path before, Path after, Path output) throws IOException {
        for (Path file : Folders.files(after, ".class")) {
            Path name = after.relativize(file);
            if (!Files.exists(before.resolve(name)) || Files.mismatch(before.resolve(name), file) >= 0) {
                Files.createDirectories(output.resolve(name).getParent());
                Files.copy(file, output.resolve(name), StandardCopyOption.REPLACE_EXISTING);
            }
        }
    }
}
