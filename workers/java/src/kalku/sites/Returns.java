package kalku.sites;

import com.sun.source.tree.ExpressionTree;
import com.sun.source.tree.LambdaExpressionTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.PrimitiveTypeTree;
import com.sun.source.tree.ReturnTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.TreePath;
import java.util.Optional;
import java.util.regex.Pattern;

/** The spell return. */
final class Returns {
    private static final Pattern IS_EMPTY = Pattern.compile("null|false|0|\"\"|[\\w.]*\\b(empty\\w*|of)\\(\\)");

    private Returns() {}

    /** A lambda's return has no site, since the syntax does not give its type. */
    static Optional<Site.Change> emptied(ParsedFile parsed, TreePath path, boolean mayNotCompile) {
        ExpressionTree value = ((ReturnTree) path.getLeaf()).getExpression();
        if (value == null || IS_EMPTY.matcher(parsed.text(value)).matches() || isZero(value)) {
            return Optional.empty();
        }
        for (Tree node : path) {
            if (node instanceof LambdaExpressionTree) {
                break;
            }
            if (node instanceof MethodTree method) {
                String empty = emptyOf(method.getReturnType());
                String choice = "{if(" + Wrap.SWITCH + "on(#))return " + empty + ";";
                Wrap toggle = new Wrap(parsed.span(path.getLeaf()), choice, null, "", "}", false);
                boolean touchesWord = parsed.text().startsWith("return", parsed.span(value).start() - 6);
                String replacement = (touchesWord ? " " : "") + empty;
                return Optional.of(Site.Change.of("return", parsed.span(value), replacement, toggle, mayNotCompile));
            }
        }
        return Optional.empty();
    }

    private static boolean isZero(ExpressionTree value) {
        return value instanceof LiteralTree literal
                && literal.getValue() instanceof Number number
                && number.doubleValue() == 0;
    }

    private static String emptyOf(Tree type) {
        String name = type instanceof PrimitiveTypeTree ? type.toString() : Noise.lastName(type);
        return switch (name) {
            case "boolean", "Boolean" -> "false";
            case "byte", "short", "char", "int", "long", "float", "double", "Integer" -> "0";
            case "Long" -> "0L";
            case "Float" -> "0f";
            case "Double" -> "0d";
            case "String" -> "\"\"";
            case "List", "Collection", "Iterable" -> "java.util.Collections.emptyList()";
            case "Set", "Map" -> "java.util.Collections.empty" + name + "()";
            case "Optional", "OptionalInt", "OptionalLong", "OptionalDouble", "Stream" ->
                type.toString().replaceFirst("<.*", "") + ".empty()";
            default -> "null";
        };
    }
}
