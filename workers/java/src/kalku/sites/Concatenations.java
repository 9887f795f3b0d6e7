package kalku.sites;

import com.sun.source.tree.BinaryTree;
import com.sun.source.tree.CompoundAssignmentTree;
import com.sun.source.tree.ExpressionTree;
import com.sun.source.util.TreePathScanner;
import com.sun.source.util.Trees;
import java.util.HashSet;
import java.util.Set;

/** Finds each {@code +} and {@code +=} that joins text, which takes the compiler's knowledge of types. */
public final class Concatenations extends TreePathScanner<Void, Void> {
    private final ParsedFile parsed;
    private final Trees trees;
    private final Set<Integer> operators = new HashSet<>();

    private Concatenations(ParsedFile parsed, Trees trees) {
        this.parsed = parsed;
        this.trees = trees;
    }

    /** The offsets of the operators, in a file that has been analysed. */
    public static Set<Integer> in(ParsedFile parsed, Trees trees) {
        Concatenations scanner = new Concatenations(parsed, trees);
        scanner.scan(parsed.tree(), null);
        return scanner.operators;
    }

    @Override
    public Void visitBinary(BinaryTree node, Void unused) {
        addIfText(node.getLeftOperand());
        return super.visitBinary(node, null);
    }

    @Override
    public Void visitCompoundAssignment(CompoundAssignmentTree node, Void unused) {
        addIfText(node.getVariable());
        return super.visitCompoundAssignment(node, null);
    }

    /** Code that the compiler or Lombok added has no place in the file. */
    private void addIfText(ExpressionTree left) {
        String type = String.valueOf(trees.getTypeMirror(getCurrentPath()));
        if (!type.matches("(?i)(java\\.lang\\.)?(byte|short|char|character|int|integer|long|float|double)")
                && parsed.span(left).end() > 0) {
            operators.add(parsed.tokenAfter(left));
        }
    }
}
