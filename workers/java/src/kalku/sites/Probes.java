package kalku.sites;

import com.sun.source.tree.BlockTree;
import com.sun.source.tree.CaseTree;
import com.sun.source.tree.ClassTree;
import com.sun.source.tree.DoWhileLoopTree;
import com.sun.source.tree.EnhancedForLoopTree;
import com.sun.source.tree.ForLoopTree;
import com.sun.source.tree.IdentifierTree;
import com.sun.source.tree.IfTree;
import com.sun.source.tree.StatementTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.WhileLoopTree;
import com.sun.source.util.TreePath;
import com.sun.source.util.TreePathScanner;
import java.util.ArrayList;
import java.util.List;

/** Statements added only to watch: that a site without a switch is reached, or that a loop goes round. */
public final class Probes {
    private Probes() {}

    /** Counts a step at the start of each loop's body. In the condition, it would break {@code while (true)}. */
    public static List<Wrap> loops(ParsedFile parsed) {
        return ParsedFile.find(parsed.tree(), node -> loopBody(node) != null).stream()
                .map(loop -> Wrap.outside(parsed.span(loopBody(loop)), "{" + Wrap.SWITCH + "step();", "}"))
                .toList();
    }

    private static StatementTree loopBody(Tree node) {
        return switch (node.getKind()) {
            case WHILE_LOOP -> ((WhileLoopTree) node).getStatement();
            case DO_WHILE_LOOP -> ((DoWhileLoopTree) node).getStatement();
            case FOR_LOOP -> ((ForLoopTree) node).getStatement();
            case ENHANCED_FOR_LOOP -> ((EnhancedForLoopTree) node).getStatement();
            default -> null;
        };
    }

    /** A probe at the start of an arm, or else before the nearest statement that can have one. */
    static List<Wrap> before(ParsedFile parsed, TreePath path) {
        if (path.getLeaf() instanceof CaseTree arm) {
            return List.of(inArm(parsed, arm));
        }
        for (TreePath at = path;
                at.getParentPath() != null && !(at.getLeaf() instanceof ClassTree);
                at = at.getParentPath()) {
            Tree node = at.getLeaf();
            Tree parent = at.getParentPath().getLeaf();
            if (Statements.callsConstructor(node)) {
                break;
            }
            if (node instanceof StatementTree
                    && (parent instanceof BlockTree || parent instanceof CaseTree arm && !Statements.isRule(arm))) {
                return List.of(Wrap.outside(parsed.span(node), Wrap.REACH, ""));
            }
            if (node instanceof StatementTree && (parent instanceof IfTree || loopBody(parent) == node)) {
                return List.of(Wrap.outside(parsed.span(node), "{" + Wrap.REACH, "}"));
            }
        }
        return List.of();
    }

    private static Wrap inArm(ParsedFile parsed, CaseTree arm) {
        Span whole = parsed.span(arm);
        if (!Statements.isRule(arm)) {
            int start = arm.getStatements().isEmpty()
                    ? whole.end()
                    : parsed.span(arm.getStatements().get(0)).start();
            return Wrap.outside(new Span(start, whole.end()), Wrap.REACH, "");
        }
        String keyword = arm.getBody() instanceof StatementTree ? "" : "yield ";
        return Wrap.outside(new Span(parsed.span(arm.getBody()).start(), whole.end()), "{" + Wrap.REACH + keyword, "}");
    }

    /** Probes where this file reads a constant. They only suggest which tests to try first. */
    static List<Wrap> atUses(ParsedFile parsed, String constant) {
        List<Wrap> probes = new ArrayList<>();
        new TreePathScanner<Void, Void>() {
            @Override
            public Void visitIdentifier(IdentifierTree node, Void unused) {
                if (node.getName().contentEquals(constant)) {
                    probes.addAll(before(parsed, getCurrentPath()));
                }
                return null;
            }
        }.scan(parsed.tree(), null);
        return probes;
    }
}
