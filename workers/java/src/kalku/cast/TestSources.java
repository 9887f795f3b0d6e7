package kalku.cast;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kalku.build.Folders;
import kalku.build.Module;
import kalku.runner.ConstantPool;

/** Finds the test files whose edit can change a test: those of the classes that its class names, directly or not. */
final class TestSources {
    private static final Pattern NAME = Pattern.compile("[\\w$]+(?:[./][\\w$]+)*");
    private static final Pattern SOURCE_FILE = Pattern.compile("[\\w$]+\\.java");
    /** kalku takes an edit to any other file to affect every test. */
    private static final Pattern TEST_FILE = Pattern.compile("(.*/)?src/test/.*");

    private record Compiled(Path file, List<Path> roots) {}

    private final Path tree;
    private final Map<String, Compiled> classes = new HashMap<>();
    /** Such as the providers of services, which any test may load. */
    private final Set<String> namedInResources = new HashSet<>();
    private final Map<String, String> texts = new HashMap<>();
    private final Map<String, List<String>> known = new HashMap<>();

    TestSources(Path tree, Module module, List<Module> modules) throws IOException {
        this.tree = tree;
        List<Path> resources = new ArrayList<>();
        for (Module each : modules) {
            for (Module.SourceSet sources : each.sourceSets()) {
                if (sources != each.main() && sources.isOn(module.tests().classPath())) {
                    for (Path output : sources.outputs()) {
                        for (String name : Folders.classNames(output)) {
                            Path file = output.resolve(name.replace('.', '/') + ".class");
                            classes.put(name, new Compiled(file, sources.roots()));
                        }
                        resources.addAll(Folders.files(output, ""));
                    }
                }
            }
        }
        for (Path file : resources) {
            if (file.toString().matches(".*(/META-INF/.*|\\.(properties|xml|ya?ml))")) {
                namedInResources.addAll(classesNamedIn(Files.readString(file, StandardCharsets.ISO_8859_1)));
            }
        }
    }

    /** Empty where they cannot be told. */
    List<String> of(String testClass) throws IOException {
        if (!known.containsKey(testClass)) {
            known.put(testClass, find(testClass));
        }
        return known.get(testClass);
    }

    private List<String> find(String testClass) throws IOException {
        Set<String> seen = new HashSet<>(namedInResources);
        seen.add(testClass);
        Deque<String> open = new ArrayDeque<>(seen);
        Set<String> files = new TreeSet<>();
        while (!open.isEmpty()) {
            String name = open.pop();
            Optional<Path> source = classes.containsKey(name) ? sourceOf(name) : Optional.empty();
            if (source.isEmpty()) {
                return List.of();
            }
            files.add(tree.relativize(source.get()).toString());
            classesNamedIn(text(name)).stream().filter(seen::add).forEach(open::add);
        }
        return files.stream().filter(TEST_FILE.asMatchPredicate()).toList();
    }

    private Optional<Path> sourceOf(String name) throws IOException {
        String folder = name.substring(0, name.lastIndexOf('.') + 1).replace('.', '/');
        return text(name).lines()
                .filter(SOURCE_FILE.asMatchPredicate())
                .flatMap(file -> classes.get(name).roots().stream().map(root -> root.resolve(folder + file)))
                .filter(Files::isRegularFile)
                .reduce((earlier, later) -> later);
    }

    /** In a descriptor, a class's name follows an L and any letters for primitive types. */
    private Set<String> classesNamedIn(String text) {
        return NAME.matcher(text.replace('/', '.'))
                .results()
                .flatMap(word -> Stream.of(word.group(), word.group().substring(word.group().indexOf('L') + 1)))
                .filter(classes::containsKey)
                .collect(Collectors.toSet());
    }

    /** The strings of its constant pool, one a line. */
    private String text(String name) throws IOException {
        if (!texts.containsKey(name)) {
            ConstantPool pool = ConstantPool.of(Files.readAllBytes(classes.get(name).file()));
            texts.put(name, String.join("\n", pool.strings()));
        }
        return texts.get(name);
    }
}
