package kalku.build;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * One module of the build, as its tool described it.
 *
 * @param id its folder, from the repository's root
 * @param outputs the folders and jars through which other modules see its classes
 */
public record Module(String id, SourceSet main, SourceSet test, List<Path> outputs, Tests tests) {

    /** @param options for javac: only those that change what compiles or what it compiles to */
    public record SourceSet(
            List<Path> roots,
            Path classes,
            List<Path> classPath,
            List<Path> processors,
            List<String> options,
            Charset charset) {

        public boolean holds(Path file) {
            return roots.stream().anyMatch(file::startsWith);
        }

        /** The source files that the build made a class of. */
        public List<Path> compiledFiles() throws IOException {
            List<Path> files = new ArrayList<>();
            for (Path root : roots) {
                for (Path file : Folders.files(root, ".java")) {
                    if (Files.exists(
                            classes.resolve(root.relativize(file).toString().replaceFirst("\\.java$", ".class")))) {
                        files.add(file);
                    }
                }
            }
            return files;
        }
    }

    /**
     * How the build runs the module's tests.
     *
     * @param framework platform, junit4 or testng; empty where it has none
     * @param classes the classes that its patterns choose, in the order to run them
     * @param settings for the framework's driver
     * @param isolated whether each class gets a JVM of its own
     */
    public record Tests(
            String framework,
            List<String> classes,
            List<Path> classPath,
            Path directory,
            List<String> jvmArguments,
            Map<String, String> environment,
            Map<String, String> properties,
            Map<String, String> settings,
            boolean isolated) {}

    /** Whether this module's code or tests can run the other's. */
    public boolean sees(Module other) {
        return this == other || tests.classPath().stream().anyMatch(other.outputs::contains);
    }
}
