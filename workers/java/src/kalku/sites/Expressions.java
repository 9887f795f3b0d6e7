package kalku.sites;

import com.sun.source.tree.AssignmentTree;
import com.sun.source.tree.BinaryTree;
import com.sun.source.tree.DoWhileLoopTree;
import com.sun.source.tree.ExpressionTree;
import com.sun.source.tree.ForLoopTree;
import com.sun.source.tree.IfTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.ParenthesizedTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.Tree.Kind;
import com.sun.source.tree.UnaryTree;
import com.sun.source.tree.WhileLoopTree;
import com.sun.source.util.TreePath;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import kalku.sites.Site.Change;

/** The spells that change an expression: compare, connect, negate and literal. */
final class Expressions {
    /** The parser takes a minus sign as part of a decimal number. */
    private static final Pattern DECIMAL = Pattern.compile("(?:-\\s*)?(0|[1-9][0-9_]*)[lL]?");
    /** One more may not fit a byte, short or char that the number is assigned to. */
    private static final Set<Long> NARROW_LIMITS = Set.of(127L, -128L, 32767L, -32768L, 65535L);

    private final ParsedFile parsed;
    private final Constants constants;

    Expressions(ParsedFile parsed) {
        this.parsed = parsed;
        constants = new Constants(parsed);
    }

    Optional<Change> swappedOperator(TreePath path) {
        BinaryTree node = (BinaryTree) path.getLeaf();
        return switch (node.getKind()) {
            case LESS_THAN -> Optional.of(ordering(node, "<=", "lt"));
            case LESS_THAN_EQUAL -> Optional.of(ordering(node, "<", "le"));
            case GREATER_THAN -> Optional.of(ordering(node, ">=", "gt"));
            case GREATER_THAN_EQUAL -> Optional.of(ordering(node, ">", "ge"));
            case EQUAL_TO -> Optional.of(equality(node, "!="));
            case NOT_EQUAL_TO -> Optional.of(equality(node, "=="));
            case CONDITIONAL_AND, CONDITIONAL_OR ->
                Optional.of(connection(node, path.getParentPath().getLeaf()));
            default -> Optional.empty();
        };
    }

    private Change ordering(BinaryTree node, String replacement, String method) {
        Span operator = parsed.operator(node);
        Wrap toggle = new Wrap(parsed.span(node), " " + Wrap.SWITCH + method + "(#,", operator, ",", ")", false);
        return Change.of("compare", operator, replacement, toggle, false);
    }

    private Change equality(BinaryTree node, String replacement) {
        return Change.of("compare", parsed.operator(node), replacement, Wrap.through("flip", parsed.span(node)), false);
    }

    private Change connection(BinaryTree node, Tree parent) {
        boolean and = node.getKind() == Kind.CONDITIONAL_AND;
        String swapped = and ? "||" : "&&";
        Span whole = parsed.span(node);
        Span operator = parsed.operator(node);
        String not = and ? "" : "!";
        // No operand is written twice, and the right one still runs only when it decides.
        Wrap toggle = new Wrap(
                whole,
                "(" + not + Wrap.SWITCH + "flip(#,",
                operator,
                ")?(",
                "):" + not + Wrap.SWITCH + "on(#))",
                false);
        boolean mayNotCompile = affectsFlowAnalysis(node);
        String left = parsed.text(new Span(whole.start(), operator.start()));
        String right = parsed.text(new Span(operator.end(), whole.end()));
        String bracketed;
        if (and && parent.getKind() == Kind.CONDITIONAL_AND) {
            bracketed = "(" + left + swapped + right + ")";
        } else if (!and && node.getLeftOperand().getKind() == Kind.CONDITIONAL_OR) {
            Span operand = parsed.span(node.getLeftOperand());
            bracketed = "(" + parsed.text(operand) + ")" + parsed.text(new Span(operand.end(), operator.start()))
                    + swapped + right;
        } else {
            return Change.of("connect", operator, swapped, mayNotCompile ? null : toggle, mayNotCompile);
        }
        List<String> operators = List.of(parsed.text(operator), swapped);
        return new Change(
                "connect", whole, bracketed, operators, operator.start(), mayNotCompile ? null : toggle, mayNotCompile);
    }

    /** A condition that starts with ! gets no site here: dropping the ! gives the same wekufe. */
    Optional<Change> negation(IfTree node) {
        ExpressionTree condition = ((ParenthesizedTree) node.getCondition()).getExpression();
        return ParsedFile.bare(condition).getKind() == Kind.LOGICAL_COMPLEMENT
                ? Optional.empty()
                : Optional.of(inversion(condition, "!(" + parsed.text(condition) + ")"));
    }

    Optional<Change> droppedNot(UnaryTree node) {
        if (node.getKind() != Kind.LOGICAL_COMPLEMENT) {
            return Optional.empty();
        }
        boolean touchesWord = Character.isJavaIdentifierPart(
                parsed.text().charAt(parsed.span(node).start() - 1));
        return Optional.of(inversion(node, (touchesWord ? " " : "") + parsed.text(node.getExpression())));
    }

    private Change inversion(ExpressionTree node, String replacement) {
        boolean mayNotCompile = affectsFlowAnalysis(node);
        Span span = parsed.span(node);
        return Change.of("negate", span, replacement, mayNotCompile ? null : Wrap.through("flip", span), mayNotCompile);
    }

    /** Whether a condition binds or assigns a variable for only one of its outcomes. */
    private static boolean affectsFlowAnalysis(ExpressionTree condition) {
        return switch (condition.getKind()) {
            case PARENTHESIZED -> affectsFlowAnalysis(ParsedFile.bare(condition));
            case LOGICAL_COMPLEMENT -> affectsFlowAnalysis(((UnaryTree) condition).getExpression());
            case INSTANCE_OF -> ParsedFile.has(condition, node -> node.getKind() == Kind.BINDING_PATTERN);
            case CONDITIONAL_AND, CONDITIONAL_OR ->
                affectsFlowAnalysis(((BinaryTree) condition).getLeftOperand())
                        || affectsFlowAnalysis(((BinaryTree) condition).getRightOperand())
                        || ParsedFile.has(((BinaryTree) condition).getRightOperand(), AssignmentTree.class::isInstance);
            default -> false;
        };
    }

    Optional<Change> literal(TreePath path) {
        LiteralTree node = (LiteralTree) path.getLeaf();
        Span span = parsed.span(node);
        return switch (node.getKind()) {
            case BOOLEAN_LITERAL ->
                isLoopCondition(path)
                        ? Optional.empty()
                        : Optional.of(Change.of(
                                "literal",
                                span,
                                String.valueOf(!(Boolean) node.getValue()),
                                Wrap.through("flip", span),
                                false));
            case STRING_LITERAL ->
                node.getValue().equals("") || constants.clashesAsLabel(path, "")
                        ? Optional.empty()
                        : Optional.of(Change.of("literal", span, "\"\"", Wrap.through("empty", span), false));
            case INT_LITERAL, LONG_LITERAL -> number(path, ((Number) node.getValue()).longValue());
            default -> Optional.empty();
        };
    }

    private Optional<Change> number(TreePath path, long value) {
        Span whole = parsed.span(path.getLeaf());
        Matcher decimal = DECIMAL.matcher(parsed.text(whole));
        long largest = path.getLeaf().getKind() == Kind.INT_LITERAL ? Integer.MAX_VALUE : Long.MAX_VALUE;
        if (!decimal.matches() || value >= largest || value <= -largest) {
            return Optional.empty();
        }
        long next = Math.abs(value) + 1;
        if (constants.clashesAsLabel(path, value < 0 ? -next : next)) {
            return Optional.empty();
        }
        Span span = new Span(whole.start() + decimal.start(1), whole.end());
        String replacement = next + decimal.group().substring(decimal.end(1));
        return Optional.of(
                Change.of("literal", span, replacement, Wrap.through("next", span), NARROW_LIMITS.contains(value)));
    }

    /** Flipping a loop's constant condition makes its body, or what follows, unreachable, which does not compile. */
    private static boolean isLoopCondition(TreePath path) {
        TreePath parent = path.getParentPath();
        Tree node = parent.getLeaf();
        return node instanceof ParenthesizedTree && isLoopCondition(parent)
                || node instanceof WhileLoopTree
                || node instanceof DoWhileLoopTree
                || node instanceof ForLoopTree;
    }
}
