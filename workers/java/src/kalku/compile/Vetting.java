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
 * Asks the compiler about doubtful sites. Methods compile independently, so each round tries one site
 * in every method.
 */
public final class Vetting {
    private final Compilation compilation;
    private final Path tree;
    private final Path output;

    public Vetting(Compilation compilation, Path tree, Path output) {
        this.compilation = compilation;
        this.tree = tree;
        this.output = output;
    }

    /** The sites that do not compile. */
    public Set<Site> rejected(List<Site> sites) throws IOException {
        List<Site> pending = new ArrayList<>(
                sites.stream().filter(site -> site.change().doubtful()).toList());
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

    /** An error of one kind can hide those of a later stage, so a file with any is unfinished. */
    private void tryTogether(List<Site> round, Set<Site> blamed, Set<String> unfinished) throws IOException {
        Map<Path, Weave> weaves = new HashMap<>();
        for (Site site : round) {
            Path file = tree.resolve(site.file());
            if (!weaves.containsKey(file)) {
                weaves.put(file, new Weave(compilation.read(file)));
            }
            weaves.get(file).replace(site.change().span(), site.change().replacement());
        }
        Map<Path, String> texts = new HashMap<>();
        weaves.forEach((file, weave) -> texts.put(file, weave.text()));
        Javac.Task task = compilation.javac().task(texts, compilation.setup(), output);
        task.javac().analyze();
        for (Javac.Problem problem : task.problems()) {
            for (Site site : round) {
                if (tree.resolve(site.file()).equals(problem.file())) {
                    int at = weaves.get(problem.file()).origin(problem.span().start());
                    if (site.member().contains(new Span(at, at))) {
                        blamed.add(site);
                        unfinished.add(site.file());
                    }
                }
            }
        }
    }
}
