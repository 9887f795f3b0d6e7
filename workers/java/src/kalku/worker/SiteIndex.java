package kalku.worker;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import kalku.build.Model;
import kalku.build.Module;
import kalku.build.UserError;
import kalku.build.Workspace;
import kalku.compile.Compilation;
import kalku.compile.CompileCheck;
import kalku.compile.Javac;
import kalku.protocol.Reply;
import kalku.sites.Annotations;
import kalku.sites.Body;
import kalku.sites.FileFacts;
import kalku.sites.Finder;
import kalku.sites.ParsedFile;
import kalku.sites.Site;
import kalku.sites.Source;
import kalku.sites.Span;

/** The sites of the files in scope, and what in those files cannot be measured. Sites are numbered from 0. */
final class SiteIndex {
    private static final String NOT_BUILT = "not built here";

    private final Workspace workspace;
    private final Model model;
    private final Javac javac;
    private final List<Site> sites = new ArrayList<>();
    private final List<Body> bodies = new ArrayList<>();
    private final Map<String, Source> sources = new HashMap<>();
    private final List<Reply.Skipped> skipped = new ArrayList<>();

    SiteIndex(Workspace workspace, Model model, Javac javac) {
        this.workspace = workspace;
        this.model = model;
        this.javac = javac;
    }

    Site site(int number) {
        return sites.get(number);
    }

    List<Body> bodies() {
        return bodies;
    }

    Reply.Sites list(List<String> files, List<String> spells) throws IOException {
        Map<String, List<String>> byModule = new HashMap<>();
        for (String file : files) {
            Path path = workspace.tree().resolve(file);
            Module owner = Module.owner(model.modules(), path);
            if (owner != null) {
                byModule.computeIfAbsent(owner.id(), id -> new ArrayList<>()).add(file);
            } else if (!model.isTest(path)) {
                skipUnbuilt(file, new Source(path, StandardCharsets.UTF_8), spells, model.whyNotBuilt(path));
            }
        }
        for (Module module : model.modules()) {
            Compilation compilation = new Compilation(javac, module.main(), workspace.classes());
            List<Site> found = new ArrayList<>();
            for (String file : byModule.getOrDefault(module.id(), List.of())) {
                found.addAll(find(file, module, compilation, spells));
            }
            Set<Site> rejected = new CompileCheck(
                            compilation, workspace.tree(), workspace.scratch().resolve("compile-check"))
                    .rejected(found);
            found.stream()
                    .filter(site -> !site.change().mayNotCompile() || !rejected.contains(site))
                    .forEach(sites::add);
        }
        List<Reply.Site> described = new ArrayList<>();
        sites.forEach(site -> described.add(describe(site, described.size())));
        return new Reply.Sites(
                described, skipped, bodies.stream().map(this::describe).toList());
    }

    /** The file lies under one of the module's main source roots. */
    private List<Site> find(String file, Module module, Compilation compilation, List<String> spells)
            throws IOException {
        Path path = workspace.tree().resolve(file);
        Source source = new Source(path, compilation.sources().charset());
        Javac.Task parser = compilation.parser(Map.of(path, source.text()));
        ParsedFile parsed = parser.parse().get(0);
        List<String> classes = FileFacts.classNames(parsed);
        boolean built = classes.stream().map(module.main()::classFile).allMatch(Files::exists);
        // A folder can be a root of both code and tests, which the build then tells apart by patterns.
        if (module.test().holds(path)
                && (!built || classes.stream().anyMatch(module.tests().classes()::contains))) {
            return List.of();
        }
        if (!built) {
            skipUnbuilt(file, source, spells, new Model.Gap("the build leaves it out when compiling", ""));
            return List.of();
        }
        if (!parser.problems().isEmpty()) {
            throw new UserError(file + " does not parse with JDK "
                    + Runtime.version().feature() + "; fix it, or set JAVA_HOME to the JDK that builds it:\n"
                    + Javac.describe(parser.problems(), workspace.tree()));
        }
        if (FileFacts.isGenerated(parsed)) {
            skipGenerated(file);
            return List.of();
        }
        for (Annotations.Valued annotation : valuedAnnotations(parsed, spells)) {
            Model.Gap gap = new Model.Gap(annotation.name(), "");
            skip(file, source, annotation.span(), "annotation values are not mutated", gap);
        }
        sources.put(file, source);
        bodies.addAll(Body.allIn(file, parsed));
        List<Site> found = new ArrayList<>(sitesOf(file, parsed, spells));
        if (spells.contains("arithmetic")) {
            Set<Integer> joins = compilation.concatenations(path, source.text(), workspace.scratch().resolve("types"));
            found.removeIf(site -> site.change().spell().equals("arithmetic")
                    && site.change().replacement().startsWith("-")
                    && joins.contains(site.change().span().start()));
        }
        return found;
    }

    /** Only the declarations in which a spell would change something are worth a mention. */
    private void skipUnbuilt(String file, Source source, List<String> spells, Model.Gap gap) throws IOException {
        Javac.Task parser = javac.parser(Map.of(workspace.tree().resolve(file), source.text()), false);
        ParsedFile parsed = parser.parse().get(0);
        if (!parser.problems().isEmpty()) {
            skipped.add(new Reply.Skipped(file, NOT_BUILT, gap.detail(), gap.fix(), 0, 0));
        } else if (FileFacts.isGenerated(parsed)) {
            skipGenerated(file);
        } else {
            Stream<Span> members = sitesOf(file, parsed, spells).stream()
                    .filter(site -> site.noise() == null)
                    .map(Site::member);
            Stream.concat(members, valuedAnnotations(parsed, spells).stream().map(Annotations.Valued::span))
                    .distinct()
                    .forEach(span -> skip(file, source, span, NOT_BUILT, gap));
        }
    }

    private void skip(String file, Source source, Span span, String reason, Model.Gap gap) {
        skipped.add(new Reply.Skipped(
                file, reason, gap.detail(), gap.fix(), source.byteOffset(span.start()), source.byteOffset(span.end())));
    }

    private void skipGenerated(String file) {
        skipped.add(new Reply.Skipped(file, "generated", "", "", 0, 0));
    }

    private static List<Site> sitesOf(String file, ParsedFile parsed, List<String> spells) {
        return Finder.find(file, parsed).stream()
                .filter(site -> spells.contains(site.change().spell()))
                .toList();
    }

    private static List<Annotations.Valued> valuedAnnotations(ParsedFile parsed, List<String> spells) {
        return spells.contains("literal") ? Annotations.withLiterals(parsed) : List.of();
    }

    private static List<Integer> bytes(Source source, Span span) {
        return List.of(source.byteOffset(span.start()), source.byteOffset(span.end()));
    }

    private Reply.Unit describe(Body body) {
        Source source = sources.get(body.file());
        return new Reply.Unit(
                body.file(),
                body.name(),
                source.byteOffset(body.span().start()),
                source.byteOffset(body.span().end()));
    }

    private Reply.Site describe(Site site, int number) {
        Source source = sources.get(site.file());
        Site.Change change = site.change();
        boolean widerThanOperator = !change.operator().isEmpty();
        return new Reply.Site(
                site.file(),
                source.byteOffset(change.span().start()),
                source.byteOffset(change.span().end()),
                change.replacement(),
                change.spell(),
                site.enclosing(),
                bytes(source, site.statement()),
                bytes(source, site.declaration()),
                site.sameAs() == null ? null : bytes(source, site.sameAs()),
                site.noise(),
                site.calls(),
                widerThanOperator ? change.operator() : null,
                widerThanOperator ? source.byteOffset(change.anchor()) : null,
                number);
    }
}
