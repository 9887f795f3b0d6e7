package kalku.compile;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import kalku.sites.Site;
import kalku.sites.Span;

/**
 * Finds the sites whose wekufe does not compile, among those where the syntax alone cannot tell. Methods compile
 * independently, so each round tries one site in every method.
 */
public final class CompileCheck {
    private final Compilation compilation;
    private final Path tree;
    private final Path output;

    public CompileCheck(Compilation compilation, Path tree, Path output) {
        this.compilation = compilation;
        this.tree = tree;
        this.output = output;
    }

    /** The sites that do not compile. */
    public Set<Site> rejected(List<Site> sites) throws IOException {
        List<Site> pending = new ArrayList<>(
                sites.stream().filter(site -> site.change().mayNotCompile()).toList());
        Set<Site> rejected = new HashSet<>();
        while (!pending.isEmpty()) {
            Set<List<Object>> members = new HashSet<>();
            List<Site> round = pending.stream()
                    .filter(site -> members.add(List.of(site.file(), site.member())))
                    .toList();
            Set<Site> blamed = new HashSet<>();
            Set<String> unfinished = new HashSet<>();
            tryTogether(round, blamed, unfinished);
            rejected.addAll(blamed);
            pending.removeAll(round.stream()
                    .filter(site -> blamed.contains(site) || !unfinished.contains(site.file()))
                    .toList());
        }
        return rejected;
    }

    /** One error can hide those of the compiler's later stages, so a file with any has its other sites tried again. */
    private void tryTogether(List<Site> round, Set<Site> blamed, Set<String> unfinished) throws IOException {
        Map<Path, Rewriter> rewriters = new HashMap<>();
        for (Site site : round) {
            Path file = tree.resolve(site.file());
            if (!rewriters.containsKey(file)) {
                rewriters.put(file, new Rewriter(compilation.read(file)));
            }
            rewriters.get(file).replace(site.change().span(), site.change().replacement());
        }
        Map<Path, String> texts = new HashMap<>();
        rewriters.forEach((file, rewriter) -> texts.put(file, rewriter.text()));
        Javac.Task task = compilation.javac().task(texts, compilation.setup(), output);
        task.javac().analyze();
        for (Javac.Problem problem : task.problems()) {
            for (Site site : round) {
                if (tree.resolve(site.file()).equals(problem.file())) {
                    int at = rewriters.get(problem.file()).origin(problem.span().start());
                    if (site.member().contains(new Span(at, at))) {
                        blamed.add(site);
                        unfinished.add(site.file());
                    }
                }
            }
        }
    }
}
