package kalku.sites;

import com.sun.source.tree.AnnotationTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.TreeScanner;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Finds literals in annotations, such as {@code @Size(max = 40)}. They can decide behaviour, but have no sites. */
public final class Annotations extends TreeScanner<Void, Void> {
    /** An annotation, or the default of an annotation's element, that holds a literal. */
    public record Valued(String name, Span span) {}

    /** These speak to the compiler, a linter or a reader, so no test could notice their values. */
    private static final Pattern NO_BEHAVIOUR =
            Pattern.compile("Suppress\\w*|Deprecated|Generated|API|Contract|GuardedBy|InlineMe|ScheduledForRemoval");

    private final ParsedFile parsed;
    private final List<Valued> found = new ArrayList<>();

    private Annotations(ParsedFile parsed) {
        this.parsed = parsed;
    }

    public static List<Valued> withLiterals(ParsedFile parsed) {
        Annotations scanner = new Annotations(parsed);
        scanner.scan(parsed.tree(), null);
        return scanner.found;
    }

    @Override
    public Void visitAnnotation(AnnotationTree node, Void unused) {
        String name = Noise.lastName(node.getAnnotationType());
        if (!NO_BEHAVIOUR.matcher(name).matches()) {
            addIfValued("@" + name, node);
        }
        return null;
    }

    @Override
    public Void visitMethod(MethodTree node, Void unused) {
        addIfValued("the default of " + node.getName() + "()", node.getDefaultValue());
        return super.visitMethod(node, null);
    }

    private void addIfValued(String name, Tree node) {
        if (ParsedFile.has(node, each -> each instanceof LiteralTree literal && !"".equals(literal.getValue()))) {
            // The parser shows one annotation on each variable of `@Max(9) int a, b;`.
            Valued valued = new Valued(name, parsed.span(node));
            if (!found.contains(valued)) {
                found.add(valued);
            }
        }
    }
}
