package kalku.sites;

import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MemberReferenceTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.TreePath;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import javax.lang.model.element.Modifier;

/** Tells the code that only mixes a hash, where any other number would serve as well. */
final class Hashing {
    private Hashing() {}

    /** Whether a node is in {@code hashCode}, or in a private method that only such code calls. */
    static boolean holds(TreePath path) {
        return holds(path, new HashSet<>());
    }

    private static boolean holds(TreePath path, Set<MethodTree> open) {
        for (Tree node : path) {
            if (node instanceof MethodTree method) {
                if (method.getName().contentEquals("hashCode") || !open.add(method)) {
                    return true;
                }
                boolean isPrivate = method.getModifiers().getFlags().contains(Modifier.PRIVATE);
                List<TreePath> uses = isPrivate ? uses(path.getCompilationUnit(), method) : List.of();
                return !uses.isEmpty() && uses.stream().allMatch(use -> holds(use, open));
            }
        }
        return false;
    }

    /** Leaves out the method's calls of itself. */
    private static List<TreePath> uses(CompilationUnitTree file, MethodTree method) {
        String name = method.getName().toString();
        Predicate<Tree> isUse = node -> node instanceof MethodInvocationTree call
                        && Noise.lastName(call.getMethodSelect()).equals(name)
                || node instanceof MemberReferenceTree reference
                        && reference.getName().contentEquals(name);
        List<Tree> uses = ParsedFile.find(file, isUse);
        uses.removeAll(ParsedFile.find(method, isUse));
        return uses.stream().map(use -> TreePath.getPath(file, use)).toList();
    }
}
