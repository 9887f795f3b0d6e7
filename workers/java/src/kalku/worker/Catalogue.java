package kalku.worker;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import kalku.build.Module;
import kalku.build.UserError;
import kalku.build.Workspace;
import kalku.compile.Compilation;
import kalku.compile.Javac;
import kalku.compile.Vetting;
import kalku.sites.Body;
import kalku.sites.Finder;
import kalku.sites.Origin;
import kalku.sites.Site;
import kalku.sites.Source;
import kalku.sites.Unit;

/** The sites of the files in scope. Each is numbered, so that kalku can hand it back. */
final class Catalogue {
    private final Workspace workspace;
    private final List<Module> modules;
    private final Javac javac;
    private final List<Site> sites = new ArrayList<>();
    private final List<Body> bodies = new ArrayList<>();
    private final Map<String, Source> sources = new HashMap<>();
    private final List<Map<String, String>> skipped = new ArrayList<>();

    Catalogue(Workspace workspace, List<Module> modules, Javac javac) {
        this.workspace = workspace;
        this.modules = modules;
        this.javac = javac;
    }

    /** The module that compiles a file as part of its code, or null. */
    static Module owner(List<Module> modules, Path file) {
        return modules.stream()
                .filter(module -> module.main().holds(file))
                .findFirst()
                .orElse(null);
    }

    Site site(int number) {
        return sites.get(number);
    }

    List<Body> bodies() {
        return bodies;
    }

    Map<String, ?> list(List<String> files, List<String> spells) throws IOException {
        Map<String, List<String>> byModule = new HashMap<>();
        for (String file : files) {
            Path path = workspace.tree().resolve(file);
            Module owner = owner(modules, path);
            if (modules.stream().anyMatch(module -> module.test().holds(path))) {
                continue;
            }
            if (owner == null) {
                skipped.add(Map.of("file", file, "reason", "not built here"));
            } else {
                byModule.computeIfAbsent(owner.id(), id -> new ArrayList<>()).add(file);
            }
        }
        for (Module module : modules) {
            Compilation compilation = new Compilation(javac, module.main(), workspace.classes());
            List<Site> found = new ArrayList<>();
            for (String file : byModule.getOrDefault(module.id(), List.of())) {
                find(file, compilation).stream()
                        .filter(site -> spells.contains(site.change().spell()))
                        .forEach(found::add);
            }
            Set<Site> rejected = new Vetting(
                            compilation, workspace.tree(), workspace.scratch().resolve("vetting"))
                    .rejected(found);
            found.stream()
                    .filter(site -> !site.change().doubtful() || !rejected.contains(site))
                    .forEach(sites::add);
        }
        List<Map<String, ?>> described = new ArrayList<>();
        sites.forEach(site -> described.add(describe(site, described.size())));
        return Map.of("sites", described, "skipped", skipped, "units", bodies.stream().map(this::describe).toList());
    }

    private List<Site> find(String file, Compilation compilation) throws IOException {
        Path path = workspace.tree().resolve(file);
        Source source = new Source(path, compilation.sources().charset());
        Javac.Task parser = compilation.parser(Map.of(path, source.text()));
        Unit unit = parser.parse().get(0);
        if (!Origin.classFiles(unit).stream()
                .map(compilation.sources().classes()::resolve)
                .allMatch(Files::exists)) {
            skipped.add(Map.of("file", file, "reason", "not built here"));
            return List.of();
        }
        if (!parser.problems().isEmpty()) {
            throw new UserError(file + " does not parse with JDK "
                    + Runtime.version().feature() + "; fix it, or set JAVA_HOME to the JDK" + " that builds it:\n"
                    + Javac.describe(parser.problems(), workspace.tree()));
        }
        if (Origin.isGenerated(unit)) {
            skipped.add(Map.of("file", file, "reason", "generated"));
            return List.of();
        }
        sources.put(file, source);
        bodies.addAll(Body.allIn(file, unit));
        return Finder.find(file, unit);
    }

    private Map<String, ?> describe(Body body) {
        Source source = sources.get(body.file());
        return Map.of(
                "file", body.file(),
                "name", body.name(),
                "start", source.byteOffset(body.span().start()),
                "end", source.byteOffset(body.span().end()));
    }

    private Map<String, ?> describe(Site site, int number) {
        Source source = sources.get(site.file());
        Site.Change change = site.change();
        Map<String, Object> fields = new HashMap<>(Map.of(
                "file", site.file(),
                "start", source.byteOffset(change.span().start()),
                "end", source.byteOffset(change.span().end()),
                "replacement", change.replacement(),
                "spell", change.spell(),
                "enclosing", site.enclosing(),
                "statement",
                        List.of(
                                source.byteOffset(site.statement().start()),
                                source.byteOffset(site.statement().end())),
                "calls", site.calls(),
                "data", number));
        fields.put("noise", site.noise());
        if (!change.operator().isEmpty()) {
            fields.put("operator", change.operator());
            fields.put("anchor", source.byteOffset(change.anchor()));
        }
        return fields;
    }
}
