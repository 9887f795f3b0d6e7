package kalku.compile;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import kalku.build.Folders;
import kalku.build.Module;
import kalku.build.Module.SourceSet;
import kalku.sites.Constants;
import kalku.sites.Probes;
import kalku.sites.Site;
import kalku.sites.Unit;

/** The slow path: compiles the patched file itself, and for a constant every file that has a copy of its value. */
public final class Patcher {
    private final Javac javac;
    private final Path tree;
    private final Path workerClasses;
    private final Map<Path, String> texts = new HashMap<>();

    public Patcher(Javac javac, Path tree, Path workerClasses) {
        this.javac = javac;
        this.tree = tree;
        this.workerClasses = workerClasses;
    }

    /**
     * Leaves only this wekufe's classes in the overlay, and returns the compiler's complaints.
     *
     * @param modules the site's module and those that depend on it, in build order
     */
    public List<Javac.Problem> compile(Site site, List<Module> modules, Path overlay) throws IOException {
        Folders.empty(overlay);
        Compilation own = new Compilation(javac, modules.get(0).main(), workerClasses);
        Path file = tree.resolve(site.file());
        Weave patch = new Weave(read(own, file));
        patch.replace(site.change().span(), site.change().replacement());
        Unit patched = own.parse(file, patch.text());
        if (site.constant() == null) {
            return javac.compile(Map.of(file, guarded(patched)), own.setup(), overlay);
        }
        Set<String> names = new HashSet<>();
        addVisibleConstants(patched, Set.of(site.constant()), names);
        for (Module module : modules) {
            for (SourceSet sources : List.of(module.main(), module.test())) {
                Compilation compilation = new Compilation(javac, sources, workerClasses);
                Map<Path, String> users = users(compilation, names);
                if (sources == own.sources()) {
                    users.put(file, guarded(patched));
                }
                // Processors run, since what they generate may hold the value too.
                Javac.Setup setup = compilation.setup(List.of(overlay), sources.processors());
                List<Javac.Problem> problems = users.isEmpty() ? List.of() : javac.compile(users, setup, overlay);
                if (!problems.isEmpty()) {
                    return problems;
                }
            }
        }
        return List.of();
    }

    private static String guarded(Unit unit) {
        Weave weave = new Weave(unit.text());
        Probes.loops(unit).forEach(tick -> weave.wrap(tick, 0));
        return weave.text();
    }

    /** The compiled files that mention one of the constants. Constants made from those join the names. */
    private Map<Path, String> users(Compilation compilation, Set<String> names) throws IOException {
        Map<Path, String> users = new HashMap<>();
        int known = 0;
        while (names.size() > known) {
            known = names.size();
            Pattern mention = Pattern.compile(
                    names.stream().map(Pattern::quote).collect(Collectors.joining("|", "\\b(?:", ")\\b")));
            for (Path file : compilation.sources().compiledFiles()) {
                String text = read(compilation, file);
                if (names.stream().anyMatch(text::contains)
                        && mention.matcher(text).find()) {
                    Unit unit = compilation.parse(file, text);
                    users.put(file, guarded(unit));
                    addVisibleConstants(unit, Set.copyOf(names), names);
                }
            }
        }
        return users;
    }

    /** Adds the constants of a file that are, or are made from, the changed ones and that other files can see. */
    private static void addVisibleConstants(Unit unit, Set<String> changed, Set<String> visible) {
        Set<String> affected = new HashSet<>(changed);
        List<Constants.Declaration> declarations = Constants.declaredIn(unit);
        int known = 0;
        while (affected.size() > known) {
            known = affected.size();
            for (Constants.Declaration each : declarations) {
                if (affected.contains(each.name()) || each.uses().stream().anyMatch(affected::contains)) {
                    affected.add(each.name());
                    if (!each.isPrivate()) {
                        visible.add(each.name());
                    }
                }
            }
        }
    }

    private String read(Compilation compilation, Path file) throws IOException {
        if (!texts.containsKey(file)) {
            texts.put(file, compilation.read(file));
        }
        return texts.get(file);
    }
}
