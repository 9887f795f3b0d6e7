package kalku.compile;

import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.Trees;
import java.io.File;
import java.io.IOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ForkJoinPool;
import java.util.stream.Collectors;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;
import kalku.build.Folders;
import kalku.build.UserError;
import kalku.sites.ParsedFile;
import kalku.sites.Span;

/** The JDK's compiler, in this process. One file manager keeps the jars open from task to task. */
public final class Javac {
    /** A compiler error. The file is null for one about the options. */
    public record Problem(Path file, Span span, long line, String message) {
        public String describe(Path tree) {
            return file == null ? message : tree.relativize(file) + ":" + line + ": " + message;
        }
    }

    /** @param processors the annotation processors to run; with none, processing is off */
    public record Setup(List<String> options, List<Path> classPath, List<Path> processors) {
        Setup withUsualConcatenation() {
            List<String> usual = new ArrayList<>(options);
            usual.add("-XDstringConcat=indyWithConstants");
            return new Setup(usual, classPath, processors);
        }
    }

    private static final int PROBLEMS_SHOWN = 5;

    private static final class Text extends SimpleJavaFileObject {
        private final Path path;
        private final String content;

        Text(Path path, String content) {
            super(path.toUri(), Kind.SOURCE);
            this.path = path;
            this.content = content;
        }

        @Override
        public CharSequence getCharContent(boolean ignoreEncodingErrors) {
            return content;
        }
    }

    private final JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    private final StandardJavaFileManager files =
            compiler.getStandardFileManager(null, Locale.ROOT, StandardCharsets.UTF_8);

    /** One run of the compiler, which stops at the last stage asked for. */
    public final class Task {
        private final DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
        private final JavacTask task;

        private Task(Map<Path, String> sources, List<String> options) {
            List<Text> texts = sources.entrySet().stream()
                    .map(each -> new Text(each.getKey(), each.getValue()))
                    .toList();
            task = (JavacTask) compiler.getTask(Writer.nullWriter(), files, diagnostics, options, null, texts);
        }

        public List<ParsedFile> parse() throws IOException {
            List<ParsedFile> parsedFiles = new ArrayList<>();
            for (CompilationUnitTree tree : task.parse()) {
                String text = tree.getSourceFile().getCharContent(true).toString();
                parsedFiles.add(new ParsedFile(tree, Trees.instance(task).getSourcePositions(), text));
            }
            return parsedFiles;
        }

        JavacTask javac() {
            return task;
        }

        public List<Problem> problems() {
            return diagnostics.getDiagnostics().stream()
                    .filter(each -> each.getKind() == Diagnostic.Kind.ERROR)
                    .map(each -> new Problem(
                            each.getSource() instanceof Text text ? text.path : null,
                            new Span((int) each.getStartPosition(), (int) each.getEndPosition()),
                            each.getLineNumber(),
                            each.getMessage(Locale.ROOT)))
                    .toList();
        }
    }

    /** A task that can only parse. It keeps {@code "a" + "b"} as two literals. */
    public Task parser(Map<Path, String> sources, boolean preview) {
        List<String> options = new ArrayList<>(List.of("-proc:none", "-XDallowStringFolding=false"));
        if (preview) {
            options.addAll(List.of(
                    "--enable-preview",
                    "-source",
                    Integer.toString(Runtime.version().feature())));
        }
        return new Task(sources, options);
    }

    Task task(Map<Path, String> sources, Setup setup, Path output) throws IOException {
        Files.createDirectories(output);
        files.setLocationFromPaths(StandardLocation.CLASS_OUTPUT, List.of(output));
        files.setLocationFromPaths(StandardLocation.SOURCE_PATH, List.of());
        files.setLocation(StandardLocation.CLASS_PATH, existing(setup.classPath()));
        files.setLocation(StandardLocation.ANNOTATION_PROCESSOR_PATH, existing(setup.processors()));
        List<String> options = new ArrayList<>();
        // Inline concatenation spares each fresh class loader the linking of a method handle per call site.
        options.addAll(List.of("-g", "-nowarn", "-Xlint:none", "-Xmaxerrs", "10000", "-XDstringConcat=inline"));
        options.addAll(List.of("-XDshould-stop.ifError=FLOW", "-XDcompilePolicy=simple"));
        options.addAll(setup.options());
        if (setup.processors().isEmpty()) {
            options.add("-proc:none");
        }
        try {
            return new Task(sources, options);
        } catch (IllegalArgumentException e) {
            throw new UserError("the compiler of JDK " + Runtime.version().feature() + " refuses the build's options ("
                    + e.getMessage() + "); set JAVA_HOME to the JDK that builds this project");
        }
    }

    private static List<File> existing(List<Path> paths) {
        return paths.stream().filter(Files::exists).map(Path::toFile).toList();
    }

    public List<Problem> compile(Map<Path, String> sources, Setup setup, Path output) throws IOException {
        Task task = task(sources, setup, output);
        task.javac().call();
        return task.problems();
    }

    /** Compiles some sources in the background and ignores the result, so that the compiler is loaded when needed. */
    public static void warmUp(Path folder, Path output) throws IOException {
        Map<Path, String> sources = new HashMap<>();
        for (Path file : Folders.files(folder, ".java")) {
            sources.put(file, Files.readString(file));
        }
        ForkJoinPool.commonPool()
                .submit(() -> new Javac().compile(sources, new Setup(List.of(), List.of(), List.of()), output));
    }

    public static String describe(List<Problem> problems, Path tree) {
        return problems.stream()
                .limit(PROBLEMS_SHOWN)
                .map(each -> each.describe(tree))
                .collect(Collectors.joining("\n"));
    }
}
