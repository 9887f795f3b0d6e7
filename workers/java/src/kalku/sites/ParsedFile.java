package kalku.sites;

import com.sun.source.tree.BinaryTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.ExpressionTree;
import com.sun.source.tree.ParenthesizedTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.SourcePositions;
import com.sun.source.util.TreeScanner;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** A parsed source file. Names are not resolved: parsing alone is many times faster than that. */
public record ParsedFile(CompilationUnitTree tree, SourcePositions positions, String text) {
    Span span(Tree node) {
        return new Span((int) positions.getStartPosition(tree, node), (int) positions.getEndPosition(tree, node));
    }

    String text(Span span) {
        return text.substring(span.start(), span.end());
    }

    String text(Tree node) {
        return text(span(node));
    }

    /** For a comparison, {@code &&} or {@code ||}. */
    Span operator(BinaryTree node) {
        int at = tokenAfter(node.getLeftOperand());
        boolean single = node.getKind() == Tree.Kind.LESS_THAN || node.getKind() == Tree.Kind.GREATER_THAN;
        return new Span(at, at + (single ? 1 : 2));
    }

    /** The tree gives no position for an operator: it is the first token after the left operand. */
    int tokenAfter(Tree node) {
        int at = span(node).end();
        while (true) {
            if (Character.isWhitespace(text.charAt(at))) {
                at++;
            } else if (text.startsWith("/*", at)) {
                at = text.indexOf("*/", at + 2) + 2;
            } else if (text.startsWith("//", at)) {
                while (text.charAt(at) != '\n' && text.charAt(at) != '\r') {
                    at++;
                }
            } else {
                return at;
            }
        }
    }

    static ExpressionTree bare(ExpressionTree node) {
        return node instanceof ParenthesizedTree brackets ? bare(brackets.getExpression()) : node;
    }

    /** The nodes at or below a root that pass a test, in source order. */
    static List<Tree> find(Tree root, Predicate<Tree> test) {
        List<Tree> found = new ArrayList<>();
        new TreeScanner<Void, Void>() {
            @Override
            public Void scan(Tree node, Void unused) {
                if (node != null && test.test(node)) {
                    found.add(node);
                }
                return super.scan(node, unused);
            }
        }.scan(root, null);
        return found;
    }

    static boolean has(Tree root, Predicate<Tree> test) {
        return !find(root, test).isEmpty();
    }
}
