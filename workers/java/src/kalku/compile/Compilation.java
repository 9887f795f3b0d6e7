package kalku.compile;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import kalku.build.Module.SourceSet;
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
