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
import kalku.sites.ParsedFile;
import kalku.sites.Probes;
import kalku.sites.Site;
import kalku.sites.Span;
import kalku.sites.Wrap;

/** Builds the mutant schemata: compiles a module's files once, with all their wekufe behind a run-time switch. */
public final class Schema {
    /** How a site appears in the compiled code. When the compiler rejects one form, the next is tried. */
    public enum Form {
        /** Its wekufe can be switched on. */
        SWITCHED,
        /** A probe records its coverage, and its wekufe needs the slow path. */
        PROBED,
        /** It has no probe either, so every test is taken to reach it. */
        UNTRACED
    }

    private final Compilation compilation;
    private final Path tree;
    private final Map<Integer, Site> sites;
    private final Map<Integer, Body> bodies;
    private final Map<Integer, Form> forms = new TreeMap<>();
    private final Map<Path, ParsedFile> parsedFiles = new HashMap<>();
    private final Map<Path, Rewriter> rewriters = new HashMap<>();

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
            Javac.Task task = compilation.javac().task(rewrite(), compilation.setup(), output);
            List<ParsedFile> rewritten = task.parse();
            task.javac().analyze();
            Set<Integer> rejected = new HashSet<>();
            rewritten.forEach(parsed -> rejected.addAll(Widening.keys(task.javac(), parsed.tree())));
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
        if (!parsedFiles.containsKey(file)) {
            parsedFiles.put(file, compilation.parse(file, compilation.read(file)));
        }
    }

    private static Form withoutSwitch(Site site) {
        return site.probes().isEmpty() ? Form.UNTRACED : Form.PROBED;
    }

    private Map<Path, String> rewrite() {
        parsedFiles.forEach((file, parsed) -> {
            Rewriter rewriter = new Rewriter(parsed.text());
            Probes.loops(parsed).forEach(step -> rewriter.wrap(step, 0));
            rewriters.put(file, rewriter);
        });
        bodies.forEach((key, body) -> rewriters.get(tree.resolve(body.file())).wrap(body.probe(), key));
        sites.forEach((key, site) -> {
            List<Wrap> wraps =
                    switch (forms.get(key)) {
                        case SWITCHED -> List.of(site.change().toggle());
                        case PROBED -> site.probes();
                        case UNTRACED -> List.of();
                    };
            wraps.forEach(wrap -> rewriters.get(tree.resolve(site.file())).wrap(wrap, key));
        });
        Map<Path, String> texts = new HashMap<>();
        rewriters.forEach((file, rewriter) -> texts.put(file, rewriter.text()));
        return texts;
    }

    /** The keys that may have caused a compiler error: those in its span, or else its method, or else its file. */
    private List<Integer> suspects(Javac.Problem problem) {
        Rewriter rewriter = rewriters.get(problem.file());
        List<Integer> inside = new ArrayList<>();
        List<Integer> inMember = new ArrayList<>();
        List<Integer> inFile = new ArrayList<>();
        int at = rewriter == null ? 0 : rewriter.origin(problem.span().start());
        // A rewrite starts with a space, which is not part of the expression.
        Span complaint = new Span(problem.span().start() - 1, problem.span().end());
        sites.forEach((key, site) -> {
            if (tree.resolve(site.file()).equals(problem.file()) && forms.get(key) != Form.UNTRACED) {
                inFile.add(key);
                if (complaint.contains(rewriter.place(key))) {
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
