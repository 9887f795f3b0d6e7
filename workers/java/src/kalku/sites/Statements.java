package kalku.sites;

import com.sun.source.tree.AssignmentTree;
import com.sun.source.tree.BreakTree;
import com.sun.source.tree.CaseTree;
import com.sun.source.tree.ExpressionStatementTree;
import com.sun.source.tree.ForLoopTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.StatementTree;
import com.sun.source.tree.SwitchExpressionTree;
import com.sun.source.tree.SwitchTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.Tree.Kind;
import com.sun.source.tree.TryTree;
import com.sun.source.util.TreePath;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import kalku.sites.Site.Change;

/** The spells that delete code: call and arm. */
final class Statements {
    /** The tree tells a default label from a pattern only since JDK 21. */
    private static final Pattern DEFAULT = Pattern.compile("default\\b|case\\s+null\\s*,\\s*default\\b");

    private static final Set<Kind> JUMPS = Set.of(Kind.BREAK, Kind.CONTINUE, Kind.RETURN, Kind.THROW, Kind.YIELD);
    private static final Pattern UNCHECKED =
            Pattern.compile("(Runtime|Illegal(Argument|State)|NumberFormat)?Exception|Throwable");

    private final ParsedFile parsed;

    Statements(ParsedFile parsed) {
        this.parsed = parsed;
    }

    Optional<Change> call(TreePath path) {
        ExpressionStatementTree node = (ExpressionStatementTree) path.getLeaf();
        Tree parent = path.getParentPath().getLeaf();
        if (!(node.getExpression() instanceof MethodInvocationTree)
                || callsConstructor(node)
                || parent instanceof ForLoopTree loop && loop.getStatement() != node) {
            return Optional.empty();
        }
        Span span = parsed.span(node);
        // After an arrow, a lone semicolon is not allowed.
        String nothing = parent instanceof CaseTree arm && isRule(arm) ? "{}" : ";";
        Wrap toggle = new Wrap(span, "{if(!" + Wrap.SWITCH + "on(#))", null, "", "}", false);
        boolean mayNotCompile = mayBeOnlyThrower(path) || ParsedFile.has(node, AssignmentTree.class::isInstance);
        return Optional.of(Change.of("call", span, nothing, toggle, mayNotCompile));
    }

    static boolean callsConstructor(Tree statement) {
        return statement instanceof ExpressionStatementTree node
                && node.getExpression() instanceof MethodInvocationTree call
                && Set.of("this", "super").contains(Noise.lastName(call.getMethodSelect()));
    }

    static boolean isRule(CaseTree arm) {
        return arm.getCaseKind() == CaseTree.CaseKind.RULE;
    }

    Optional<Change> arm(TreePath path) {
        CaseTree node = (CaseTree) path.getLeaf();
        List<? extends CaseTree> arms = arms(path.getParentPath().getLeaf());
        if (isDefault(node) || arms.stream().noneMatch(this::isDefault) || fallsIntoDefault(node, arms)) {
            return Optional.empty();
        }
        boolean mayNotCompile = mayBeOnlyThrower(path)
                || mayBreakFlowAnalysis(node, arms, path.getParentPath().getLeaf());
        return Optional.of(Change.of("arm", parsed.span(node), "", null, mayNotCompile));
    }

    static List<? extends CaseTree> arms(Tree node) {
        return node instanceof SwitchTree statement ? statement.getCases() : ((SwitchExpressionTree) node).getCases();
    }

    private boolean isDefault(CaseTree arm) {
        return DEFAULT.matcher(parsed.text())
                .region(parsed.span(arm).start(), parsed.span(arm).end())
                .lookingAt();
    }

    /** Whether an arm is only a label above default, so that deleting it changes nothing. */
    private boolean fallsIntoDefault(CaseTree arm, List<? extends CaseTree> arms) {
        for (CaseTree next : arms.subList(arms.indexOf(arm), arms.size())) {
            if (isDefault(next) || isRule(next) || !next.getStatements().isEmpty()) {
                return isDefault(next);
            }
        }
        return false;
    }

    /** Whether the compiler may miss a variable, an assignment, a result or the only way out of the switch. */
    private static boolean mayBreakFlowAnalysis(CaseTree arm, List<? extends CaseTree> arms, Tree owner) {
        if (isRule(arm)) {
            return arms.stream().allMatch(other -> other == arm || !completes(other, owner));
        }
        int index = arms.indexOf(arm);
        List<? extends StatementTree> previous =
                index == 0 ? List.of() : arms.get(index - 1).getStatements();
        boolean fallenInto = !previous.isEmpty()
                && !JUMPS.contains(previous.get(previous.size() - 1).getKind());
        return fallenInto
                || owner instanceof SwitchExpressionTree
                || arm.getStatements().stream().anyMatch(statement -> statement.getKind() == Kind.VARIABLE)
                || ParsedFile.has(arm, node -> node instanceof BreakTree jump && jump.getLabel() != null)
                || ParsedFile.has(arm, BreakTree.class::isInstance)
                        && arms.stream().noneMatch(other -> other != arm && endsInPlainBreak(other));
    }

    private static boolean completes(CaseTree rule, Tree owner) {
        return owner instanceof SwitchExpressionTree
                ? !(rule.getBody() instanceof StatementTree)
                : !ParsedFile.has(rule, node -> JUMPS.contains(node.getKind()));
    }

    private static boolean endsInPlainBreak(CaseTree arm) {
        List<? extends StatementTree> body = arm.getStatements();
        return !body.isEmpty() && body.get(body.size() - 1) instanceof BreakTree jump && jump.getLabel() == null;
    }

    /** Whether a try around it may catch a checked exception, which does not compile once nothing throws it. */
    boolean mayBeOnlyThrower(TreePath path) {
        Span span = parsed.span(path.getLeaf());
        for (Tree node : path) {
            if (node instanceof TryTree attempt
                    && parsed.span(attempt.getBlock()).contains(span)
                    && attempt.getCatches().stream()
                            .anyMatch(clause -> !UNCHECKED
                                    .matcher(parsed.text(clause.getParameter().getType()))
                                    .matches())) {
                return true;
            }
        }
        return false;
    }
}
