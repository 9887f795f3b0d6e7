package kalku.build;

import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * One module of the build, as Maven or Gradle described it.
 *
 * @param folder from the repository's root
 * @param task empty for the module's usual tests. Each further run of tests is described as a module of its own.
 * @param others the further source sets that were compiled, such as Gradle's test fixtures
 * @param inputs the files and folders that the build reads for it: its sources in any language, resources, parent POMs
 */
public record Module(
        String folder,
        String task,
        SourceSet main,
        SourceSet test,
        List<SourceSet> others,
        List<Path> inputs,
        Tests tests) {

    /**
     * Java files that are compiled together.
     *
     * @param outputs the folders and jars through which other source sets see its classes
     * @param options for javac: only those that change what compiles or what it compiles to
     */
    public record SourceSet(
            List<Path> roots,
            Path classes,
            List<Path> outputs,
            List<Path> classPath,
            List<Path> processors,
            List<String> options,
            Charset charset) {

        public boolean holds(Path file) {
            return roots.stream().anyMatch(file::startsWith);
        }

        public Path classFile(String className) {
            return classes.resolve(className.replace('.', '/') + ".class");
        }

        public boolean isOn(List<Path> somePath) {
            return outputs.stream().anyMatch(somePath::contains);
        }
    }

    /**
     * How the build runs the module's tests.
     *
     * @param framework platform, junit4 or testng; empty where it has none
     * @param classes the classes that the build's patterns choose, in the order to run them
     * @param settings for the framework's driver
     * @param isolated whether each class gets a JVM of its own
     * @param modules the folders that hold the module of the tests, where the build runs them on the module path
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
            boolean isolated,
            List<Path> modules) {}

    /** The module that has a file under its main source roots, or null. */
    public static Module owner(List<Module> modules, Path file) {
        return modules.stream()
                .filter(module -> module.task.isEmpty() && module.main.holds(file))
                .findFirst()
                .orElse(null);
    }

    public String id() {
        return task.isEmpty() ? folder : folder + ":" + task;
    }

    public List<SourceSet> sourceSets() {
        return Stream.concat(Stream.of(main, test), others.stream()).toList();
    }

    /** Whether this module's tests can run the other's main code. */
    public boolean sees(Module other) {
        return this == other || other.main.isOn(tests.classPath());
    }

    /** How a message to the user names it. */
    public String describe() {
        return (folder.equals(".") ? "the project" : "module " + folder) + (task.isEmpty() ? "" : " (" + task + ")");
    }
}
