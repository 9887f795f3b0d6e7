package kalku.sites;

import com.sun.source.tree.ExpressionStatementTree;
import com.sun.source.tree.ExpressionTree;
import com.sun.source.tree.ForLoopTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.Tree.Kind;
import com.sun.source.util.TreePath;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The spell arithmetic. The syntax does not tell a sum from joined text, so {@link Concatenations} sorts those out. */
final class Arithmetic {
    private static final Map<Kind, String> NEIGHBOURS = Map.of(
            Kind.PLUS, "-",
            Kind.MINUS, "+",
            Kind.MULTIPLY, "/",
            Kind.DIVIDE, "*",
            Kind.REMAINDER, "*",
            Kind.PLUS_ASSIGNMENT, "-=",
            Kind.MINUS_ASSIGNMENT, "+=",
            Kind.MULTIPLY_ASSIGNMENT, "/=",
            Kind.DIVIDE_ASSIGNMENT, "*=",
            Kind.REMAINDER_ASSIGNMENT, "*=");
    private static final Pattern EXTREME = Pattern.compile("(?:(?:Strict)?Math|Integer|Long|Float|Double)\\.(min|max)");
    /** Each operator of a chain copies all before it, and a method's code has a size limit. */
    private static final int MAX_COPY = 400;

    private final ParsedFile parsed;

    Arithmetic(ParsedFile parsed) {
        this.parsed = parsed;
    }

    Optional<Site.Change> operator(TreePath path, ExpressionTree left) {
        Tree node = path.getLeaf();
        String neighbour = NEIGHBOURS.get(node.getKind());
        if (neighbour == null || Noise.isText(node)) {
            return Optional.empty();
        }
        int start = parsed.tokenAfter(left);
        Span operator = new Span(start, start + neighbour.length());
        // Without a space, `a+-b` would become `a--b`.
        boolean wouldJoin = "+-*/".indexOf(parsed.text().charAt(operator.end())) >= 0;
        return Optional.of(change(path, operator, neighbour + (wouldJoin ? " " : "")));
    }

    Optional<Site.Change> extreme(TreePath path) {
        ExpressionTree method = ((MethodInvocationTree) path.getLeaf()).getMethodSelect();
        Matcher name = EXTREME.matcher(parsed.text(method));
        if (!name.matches()) {
            return Optional.empty();
        }
        Span span = new Span(parsed.span(method).start() + name.start(1), parsed.span(method).end());
        return Optional.of(change(path, span, name.group(1).equals("min") ? "max" : "min"));
    }

    private Site.Change change(TreePath path, Span span, String replacement) {
        return Site.Change.of("arithmetic", span, replacement, toggle(path, span, replacement), false);
    }

    /** Writes the expression, or the statement that it is, a second time with the change. */
    private Wrap toggle(TreePath path, Span span, String replacement) {
        Tree parent = path.getParentPath().getLeaf();
        boolean isStatement = parent instanceof ExpressionStatementTree;
        Span whole = parsed.span(isStatement ? parent : path.getLeaf());
        String copy = parsed.text(new Span(whole.start(), span.start()))
                + replacement
                + parsed.text(new Span(span.end(), whole.end()));
        if (copy.length() > MAX_COPY || copy.contains("//") || copy.contains("\"\"\"") || copy.contains(Wrap.KEY)) {
            return null;
        }
        String line = copy.replaceAll("\\R", " ");
        if (!isStatement) {
            return new Wrap(whole, "(" + Wrap.SWITCH + "on(#)?(" + line + "):(", null, "", "))", false);
        }
        boolean inHeader = path.getParentPath().getParentPath().getLeaf() instanceof ForLoopTree loop
                && loop.getStatement() != parent;
        String choice = "{if(" + Wrap.SWITCH + "on(#))" + line + "else ";
        return inHeader ? null : new Wrap(whole, choice, null, "", "}", false);
    }
}
