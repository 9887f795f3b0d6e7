package kalku.compile;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import kalku.build.BuildTool;
import kalku.build.Dependents;
import kalku.build.Folders;
import kalku.build.Module;
import kalku.build.Module.SourceSet;
import kalku.build.Workspace;
import kalku.sites.Constants;
import kalku.sites.FileFacts;
import kalku.sites.ParsedFile;
import kalku.sites.Probes;
import kalku.sites.Recording;
import kalku.sites.Site;
import kalku.sites.Wrap;

/** The slow path: compiles the patched file itself, and for a constant every file that has a copy of its value. */
public final class Patcher {
    private static final List<String> OTHER_JVM_LANGUAGES = List.of(".kt", ".groovy", ".scala");

    private final Workspace workspace;
    private final List<Module> modules;
    private final Javac javac;
    private final BuildTool buildTool;
    private final Map<Path, String> texts = new HashMap<>();
    private Map<Path, String> textsInOtherLanguages;

    public Patcher(Workspace workspace, List<Module> modules, Javac javac, BuildTool buildTool) {
        this.workspace = workspace;
        this.modules = modules;
        this.javac = javac;
        this.buildTool = buildTool;
    }

    /**
     * Writes the wekufe's classes to an empty folder. The result is the compiler's complaint, if it has one.
     *
     * @param plain whether the classes must be as the build would make them, and so have no loop guard
     */
    public Optional<String> compile(Site site, boolean plain, Path output) throws IOException, InterruptedException {
        return compile(site, plain, output, parsed -> List.of());
    }

    /** Like {@link #compile}, with the file's methods recording their calls. Without {@code patched}, no wekufe. */
    public Optional<String> compileRecording(Site site, boolean patched, Path output)
            throws IOException, InterruptedException {
        Function<ParsedFile, List<Wrap>> recording = parsed -> Recording.wraps(parsed, site.change().span().start());
        if (patched) {
            return compile(site, false, output, recording);
        }
        ParsedFile parsed = parse(site);
        Path file = workspace.tree().resolve(site.file());
        ParsedFile wrapped = compilation(site).parse(file, wrapped(parsed, recording.apply(parsed)));
        return complaint(compile(Map.of(file, wrapped), compilation(site).setup(), false, output));
    }

    public ParsedFile parse(Site site) throws IOException {
        Path file = workspace.tree().resolve(site.file());
        return compilation(site).parse(file, read(compilation(site), file));
    }

    private Compilation compilation(Site site) {
        Module owner = Module.owner(modules, workspace.tree().resolve(site.file()));
        return new Compilation(javac, owner.main(), workspace.classes());
    }

    private Optional<String> compile(Site site, boolean plain, Path output, Function<ParsedFile, List<Wrap>> additions)
            throws IOException, InterruptedException {
        Path file = workspace.tree().resolve(site.file());
        Module owner = Module.owner(modules, file);
        Compilation own = compilation(site);
        Rewriter patch = new Rewriter(read(own, file));
        patch.replace(site.change().span(), site.change().replacement());
        ParsedFile patched = own.parse(file, patch.text());
        List<Wrap> added = additions.apply(patched);
        if (!added.isEmpty()) {
            patched = own.parse(file, wrapped(patched, added));
        }
        if (site.constant() == null) {
            return complaint(compile(Map.of(file, patched), own.setup(), plain, output));
        }

        Set<String> names = new HashSet<>(Constants.visibleDependents(patched, Set.of(site.constant())));
        for (SourceSet sources : Dependents.of(owner, modules).sourceSets()) {
            Compilation compilation = new Compilation(javac, sources, workspace.classes());
            Map<Path, ParsedFile> users = users(compilation, names);
            if (sources == owner.main()) {
                users.put(file, patched);
            }
            // Annotation processors run, since what they generate may hold the value too.
            Javac.Setup setup = compilation.setup(List.of(output), sources.processors());
            List<Javac.Problem> problems = users.isEmpty() ? List.of() : compile(users, setup, plain, output);
            if (!problems.isEmpty()) {
                return complaint(problems);
            }
        }
        if (!names.isEmpty() && textsInOtherLanguages().values().stream().anyMatch(mentions(names))) {
            Folders.empty(output);
            return new Rebuild(workspace, modules, buildTool, new Plugins(javac, workspace))
                    .compile(site.file(), patch.text().getBytes(owner.main().charset()), output);
        }
        return Optional.empty();
    }

    private List<Javac.Problem> compile(Map<Path, ParsedFile> files, Javac.Setup setup, boolean plain, Path output)
            throws IOException {
        Map<Path, String> sources = new HashMap<>();
        files.forEach((file, parsed) ->
                sources.put(file, plain ? parsed.text() : wrapped(parsed, Probes.loops(parsed))));
        return javac.compile(sources, plain ? setup.withUsualConcatenation() : setup, output);
    }

    private Optional<String> complaint(List<Javac.Problem> problems) {
        return problems.isEmpty() ? Optional.empty() : Optional.of(Javac.describe(problems, workspace.tree()));
    }

    private static String wrapped(ParsedFile parsed, List<Wrap> wraps) {
        Rewriter rewriter = new Rewriter(parsed.text());
        wraps.forEach(wrap -> rewriter.wrap(wrap, 0));
        return rewriter.text();
    }

    /** The compiled files that mention one of the constants. Constants made from those are added to the names. */
    private Map<Path, ParsedFile> users(Compilation compilation, Set<String> names) throws IOException {
        Map<Path, ParsedFile> users = new HashMap<>();
        int known = 0;
        while (names.size() > known) {
            known = names.size();
            Predicate<String> mentions = mentions(Set.copyOf(names));
            for (Path root : compilation.sources().roots()) {
                for (Path file : Folders.files(root, ".java")) {
                    String text = read(compilation, file);
                    ParsedFile parsed = mentions.test(text) ? compilation.parse(file, text) : null;
                    if (parsed != null && FileFacts.wasCompiled(parsed, compilation.sources())) {
                        users.put(file, parsed);
                        names.addAll(Constants.visibleDependents(parsed, names));
                    }
                }
            }
        }
        return users;
    }

    private static Predicate<String> mentions(Set<String> names) {
        // Not \b, which JDK 19 and later find only beside ASCII letters, and no JDK beside a $.
        Pattern word = Pattern.compile(names.stream()
                .map(Pattern::quote)
                .collect(Collectors.joining("|", "(?<![A-Za-z0-9_])(?:", ")(?![A-Za-z0-9_])")));
        return text ->
                names.stream().anyMatch(text::contains) && word.matcher(text).find();
    }

    private Map<Path, String> textsInOtherLanguages() throws IOException {
        if (textsInOtherLanguages == null) {
            Map<Path, String> found = new HashMap<>();
            for (Path folder :
                    modules.stream().flatMap(module -> module.inputs().stream()).toList()) {
                for (Path file : Folders.files(folder, "")) {
                    if (OTHER_JVM_LANGUAGES.stream().anyMatch(file.toString()::endsWith)) {
                        found.put(file, new String(Files.readAllBytes(file), StandardCharsets.UTF_8));
                    }
                }
            }
            textsInOtherLanguages = found;
        }
        return textsInOtherLanguages;
    }

    private String read(Compilation compilation, Path file) throws IOException {
        if (!texts.containsKey(file)) {
            texts.put(file, compilation.read(file));
        }
        return texts.get(file);
    }
}
