package kalku.compile;

import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.ConditionalExpressionTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.SwitchExpressionTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.YieldTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.TreePath;
import com.sun.source.util.TreePathScanner;
import com.sun.source.util.TreeScanner;
import com.sun.source.util.Trees;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import javax.lang.model.type.TypeMirror;

/**
 * Finds switched numbers that compile but change a type. {@code c ? 'a' : 0} is a char only while
 * the 0 is a constant; behind the switch it is an int, and picks other overloads.
 */
final class Widening extends TreePathScanner<Void, Void> {
    private static final Set<String> NARROW =
            Set.of("byte", "short", "char", "java.lang.Byte", "java.lang.Short", "java.lang.Character");

    private final Trees trees;
    private final Set<Integer> keys = new HashSet<>();

    private Widening(Trees trees) {
        this.trees = trees;
    }

    /** The task must have analysed the file. */
    static Set<Integer> keys(JavacTask task, CompilationUnitTree unit) {
        Widening scanner = new Widening(Trees.instance(task));
        scanner.scan(unit, null);
        return scanner.keys;
    }

    @Override
    public Void visitConditionalExpression(ConditionalExpressionTree node, Void unused) {
        check(List.of(node.getTrueExpression(), node.getFalseExpression()));
        return super.visitConditionalExpression(node, null);
    }

    @Override
    public Void visitSwitchExpression(SwitchExpressionTree node, Void unused) {
        List<Tree> results = new ArrayList<>();
        node.getCases().stream().filter(arm -> arm.getBody() != null).forEach(arm -> results.add(arm.getBody()));
        new TreeScanner<Void, Void>() {
            @Override
            public Void visitYield(YieldTree result, Void ignored) {
                results.add(result.getValue());
                return null;
            }
        }.scan(node.getCases(), null);
        check(results);
        return super.visitSwitchExpression(node, null);
    }

    private void check(List<Tree> results) {
        if (results.stream().anyMatch(this::isNarrow)) {
            results.stream().filter(result -> !isNarrow(result)).forEach(this::addSwitchedNumbers);
        }
    }

    private boolean isNarrow(Tree result) {
        TypeMirror type = trees.getTypeMirror(new TreePath(getCurrentPath(), result));
        return type != null && NARROW.contains(type.toString());
    }

    private void addSwitchedNumbers(Tree result) {
        new TreeScanner<Void, Void>() {
            @Override
            public Void visitMethodInvocation(MethodInvocationTree call, Void unused) {
                addKeyOf(call, "kalku.probe.Switch.next");
                return null;
            }

            // As a statement, the same call is a probe, which changes no type.
            @Override
            public Void visitConditionalExpression(ConditionalExpressionTree choice, Void unused) {
                addKeyOf(choice.getCondition(), "kalku.probe.Switch.on");
                return super.visitConditionalExpression(choice, null);
            }
        }.scan(result, null);
    }

    private void addKeyOf(Tree node, String method) {
        if (node instanceof MethodInvocationTree call && call.getMethodSelect().toString().equals(method)) {
            keys.add((Integer) ((LiteralTree) call.getArguments().get(0)).getValue());
        }
    }
}
