package kalku.compile;

import com.sun.source.util.TreePath;
import com.sun.source.util.Trees;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.lang.model.element.Element;
import kalku.build.Module.SourceSet;
import kalku.sites.Concatenations;
import kalku.sites.ParsedFile;
import kalku.sites.Source;

/** Compiles some files of a source set against the classes that the build made of the others. */
public record Compilation(Javac javac, SourceSet sources, Path workerClasses) {
    String read(Path file) throws IOException {
        return new Source(file, sources.charset()).text();
    }

    public Javac.Task parser(Map<Path, String> texts) {
        return javac.parser(texts, sources.options().contains("--enable-preview"));
    }

    ParsedFile parse(Path file, String text) throws IOException {
        return parser(Map.of(file, text)).parse().get(0);
    }

    /** The offsets of the operators in a file that join text. */
    public Set<Integer> concatenations(Path file, String text, Path output) throws IOException {
        Javac.Task task = javac.task(Map.of(file, text), setup(), output);
        task.parse();
        Set<Integer> found = new HashSet<>();
        Trees trees = Trees.instance(task.javac());
        for (Element type : task.javac().analyze()) {
            TreePath path = trees.getPath(type);
            if (path != null && path.getCompilationUnit().getSourceFile().toUri().equals(file.toUri())) {
                ParsedFile analysed = new ParsedFile(path.getCompilationUnit(), trees.getSourcePositions(), text);
                found.addAll(Concatenations.in(analysed, trees));
            }
        }
        return found;
    }

    /** Lombok runs, since it changes the classes being compiled. What other processors generate is already built. */
    Javac.Setup setup() {
        List<Path> lombok = sources.processors().stream()
                .filter(jar -> jar.getFileName().toString().matches("lombok-\\d.*|lombok\\.jar"))
                .toList();
        return setup(List.of(), lombok);
    }

    Javac.Setup setup(List<Path> first, List<Path> processors) {
        List<Path> classPath = new ArrayList<>(first);
        classPath.add(sources.classes());
        classPath.addAll(sources.classPath());
        classPath.add(workerClasses);
        return new Javac.Setup(sources.options(), classPath, processors);
    }
}
