package kalku.compile;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import kalku.build.UserError;
import kalku.sites.Body;
import kalku.sites.Probes;
import kalku.sites.Site;
import kalku.sites.Span;
import kalku.sites.Unit;
import kalku.sites.Wrap;

/** Compiles a module's files once, with all their wekufe behind the switch. */
public final class Schema {
    /** How a site is in the compiled code. One that the compiler rejects moves down a step. */
    public enum Form {
        SWITCHED,
        PROBED,
        UNTRACED
    }

    private final Compilation compilation;
    private final Path tree;
    private final Map<Integer, Site> sites;
    private final Map<Integer, Body> bodies;
    private final Map<Integer, Form> forms = new TreeMap<>();
    private final Map<Path, Unit> units = new HashMap<>();
    private final Map<Path, Weave> weaves = new HashMap<>();

    /** The sites are by key, and in the order that they were found, which has outer ones first. */
    public Schema(Compilation compilation, Path tree, Map<Integer, Site> sites, Map<Integer, Body> bodies) {
        this.compilation = compilation;
        this.tree = tree;
        this.sites = sites;
        this.bodies = bodies;
    }

    public Map<Integer, Form> compile(Path output) throws IOException {
        for (Map.Entry<Integer, Site> each : sites.entrySet()) {
            Site site = each.getValue();
            forms.put(each.getKey(), site.change().toggle() == null ? withoutSwitch(site) : Form.SWITCHED);
            parse(site.file());
        }
        for (Body body : bodies.values()) {
            parse(body.file());
        }
        while (true) {
            Javac.Task task = compilation.javac().task(weave(), compilation.setup(), output);
            List<Unit> woven = task.parse();
            task.javac().analyze();
            Set<Integer> rejected = new HashSet<>();
            woven.forEach(unit -> rejected.addAll(Widening.keys(task.javac(), unit.tree())));
            if (rejected.isEmpty() && task.problems().isEmpty()) {
                task.javac().generate();
            }
            task.problems().forEach(problem -> rejected.addAll(suspects(problem)));
            if (rejected.isEmpty() && task.problems().isEmpty()) {
                return forms;
            }
            if (rejected.isEmpty()) {
                throw new UserError(
                        "kalku cannot compile these sources as the build does; if they need a compiler plugin or"
                                + " another JDK, set JAVA_HOME or list them in run.exclude:\n"
                                + Javac.describe(task.problems(), tree));
            }
            rejected.forEach(key ->
                    forms.put(key, forms.get(key) == Form.SWITCHED ? withoutSwitch(sites.get(key)) : Form.UNTRACED));
        }
    }

    private void parse(String name) throws IOException {
        Path file = tree.resolve(name);
        if (!units.containsKey(file)) {
            units.put(file, compilation.parse(file, compilation.read(file)));
        }
    }

    private static Form withoutSwitch(Site site) {
        return site.probes().isEmpty() ? Form.UNTRACED : Form.PROBED;
    }

    private Map<Path, String> weave() {
        units.forEach((file, unit) -> {
            Weave weave = new Weave(unit.text());
            Probes.loops(unit).forEach(tick -> weave.wrap(tick, 0));
            weaves.put(file, weave);
        });
        bodies.forEach((key, body) -> weaves.get(tree.resolve(body.file())).wrap(body.probe(), key));
        sites.forEach((key, site) -> {
            List<Wrap> wraps =
                    switch (forms.get(key)) {
                        case SWITCHED -> List.of(site.change().toggle());
                        case PROBED -> site.probes();
                        case UNTRACED -> List.of();
                    };
            wraps.forEach(wrap -> weaves.get(tree.resolve(site.file())).wrap(wrap, key));
        });
        Map<Path, String> texts = new HashMap<>();
        weaves.forEach((file, weave) -> texts.put(file, weave.text()));
        return texts;
    }

    /** The rewrites inside what the compiler complains of; failing that those of its method, and then of its file. */
    private List<Integer> suspects(Javac.Problem problem) {
        Weave weave = weaves.get(problem.file());
        List<Integer> inside = new ArrayList<>();
        List<Integer> inMember = new ArrayList<>();
        List<Integer> inFile = new ArrayList<>();
        int at = weave == null ? 0 : weave.origin(problem.span().start());
        // A rewrite starts with a space, which is not part of the expression.
        Span complaint = new Span(problem.span().start() - 1, problem.span().end());
        sites.forEach((key, site) -> {
            if (tree.resolve(site.file()).equals(problem.file()) && forms.get(key) != Form.UNTRACED) {
                inFile.add(key);
                if (complaint.contains(weave.place(key))) {
                    inside.add(key);
                }
                if (site.member().contains(new Span(at, at))) {
                    inMember.add(key);
                }
            }
        });
        if (!inside.isEmpty()) {
            return inside;
        }
        List<Integer> near = inMember.isEmpty() ? inFile : inMember;
        List<Integer> switched =
                near.stream().filter(key -> forms.get(key) == Form.SWITCHED).toList();
        return switched.isEmpty() ? near : switched;
    }
}
