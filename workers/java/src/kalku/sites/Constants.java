package kalku.sites;

import com.sun.source.tree.CaseTree;
import com.sun.source.tree.ClassTree;
import com.sun.source.tree.ExpressionTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.PrimitiveTypeTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.Tree.Kind;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.TreePath;
import com.sun.source.util.TreePathScanner;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.lang.model.element.Modifier;

/** Constant fields, whose values the compiler copies into the code that uses them. */
public final class Constants {
    /** A field with the names that its value is made of. */
    private record Declaration(String name, boolean isPrivate, List<String> uses) {}

    private static final Set<Kind> RUN_TIME = Set.of(
            Kind.METHOD_INVOCATION,
            Kind.NEW_CLASS,
            Kind.NEW_ARRAY,
            Kind.ARRAY_ACCESS,
            Kind.SWITCH_EXPRESSION,
            Kind.NULL_LITERAL);

    private final Map<String, Object> values = new HashMap<>();
    private final List<Tree> switches;

    Constants(ParsedFile parsed) {
        for (VariableTree field : fields(parsed)) {
            if (field.getInitializer() instanceof LiteralTree literal) {
                values.put(field.getName().toString(), valueOf(literal));
            }
        }
        switches = ParsedFile.find(
                parsed.tree(), node -> node.getKind() == Kind.SWITCH || node.getKind() == Kind.SWITCH_EXPRESSION);
    }

    /** Also true when the value names a field that turns out not to be a constant, which only costs a slower cast. */
    static boolean isConstantField(TreePath path) {
        return path.getLeaf() instanceof VariableTree field
                && path.getParentPath().getLeaf() instanceof ClassTree owner
                && field.getInitializer() != null
                && (field.getModifiers().getFlags().contains(Modifier.FINAL)
                        || owner.getKind() == Kind.INTERFACE
                        || owner.getKind() == Kind.ANNOTATION_TYPE)
                && (field.getType() instanceof PrimitiveTypeTree
                        || Noise.lastName(field.getType()).equals("String"))
                && !ParsedFile.has(field.getInitializer(), node -> RUN_TIME.contains(node.getKind()));
    }

    /** The constants of a file that other files can see, and that are among the changed ones or made from them. */
    public static Set<String> visibleDependents(ParsedFile parsed, Set<String> changed) {
        Set<String> affected = new HashSet<>(changed);
        Set<String> visible = new HashSet<>();
        List<Declaration> declarations = declaredIn(parsed);
        int known = 0;
        while (affected.size() > known) {
            known = affected.size();
            for (Declaration each : declarations) {
                if (affected.contains(each.name()) || each.uses().stream().anyMatch(affected::contains)) {
                    affected.add(each.name());
                    if (!each.isPrivate()) {
                        visible.add(each.name());
                    }
                }
            }
        }
        return visible;
    }

    private static List<Declaration> declaredIn(ParsedFile parsed) {
        return fields(parsed).stream()
                .map(field -> new Declaration(
                        field.getName().toString(),
                        field.getModifiers().getFlags().contains(Modifier.PRIVATE),
                        ParsedFile.find(field.getInitializer(), node -> true).stream()
                                .map(Noise::lastName)
                                .toList()))
                .toList();
    }

    static List<VariableTree> fields(ParsedFile parsed) {
        List<VariableTree> fields = new ArrayList<>();
        new TreePathScanner<Void, Void>() {
            @Override
            public Void visitVariable(VariableTree node, Void unused) {
                if (isConstantField(getCurrentPath())) {
                    fields.add(node);
                }
                return super.visitVariable(node, null);
            }
        }.scan(parsed.tree(), null);
        return fields;
    }

    /** Whether a literal is a case label, or the value of one, in a switch of this file that has its new value too. */
    boolean clashesAsLabel(TreePath literal, Object newValue) {
        String field = isConstantField(literal.getParentPath())
                ? ((VariableTree) literal.getParentPath().getLeaf()).getName().toString()
                : null;
        for (Tree owner : switches) {
            List<ExpressionTree> labels = new ArrayList<>();
            for (CaseTree arm : Statements.arms(owner)) {
                labels.addAll(arm.getExpressions());
            }
            if (labels.stream()
                            .anyMatch(label -> label == literal.getLeaf()
                                    || Noise.lastName(label).equals(field))
                    && labels.stream().anyMatch(label -> newValue.equals(valueOf(label)))) {
                return true;
            }
        }
        return false;
    }

    private Object valueOf(ExpressionTree label) {
        if (!(label instanceof LiteralTree literal)) {
            return values.get(Noise.lastName(label));
        }
        if (literal.getValue() instanceof Character letter) {
            return (long) letter;
        }
        return literal.getValue() instanceof Number number ? (Object) number.longValue() : literal.getValue();
    }
}
