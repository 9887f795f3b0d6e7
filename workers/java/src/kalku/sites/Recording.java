package kalku.sites;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.LambdaExpressionTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.PrimitiveTypeTree;
import com.sun.source.tree.ReturnTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.TreeScanner;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import javax.lang.model.element.Modifier;

/** The text that makes the methods of a file report their calls to kalku.record.Calls. */
public final class Recording {
    private static final String CALLS = "kalku.record.Calls.";

    private Recording() {}

    /** The offset is the site's. A site outside all methods, such as a constant, counts as part of each. */
    public static List<Wrap> wraps(ParsedFile parsed, int site) {
        List<MethodTree> methods = Body.methods(parsed.tree().getTypeDecls());
        Predicate<MethodTree> holdsSite = method -> parsed.span(method).contains(new Span(site, site));
        boolean isOutside = methods.stream().noneMatch(holdsSite);
        List<Wrap> wraps = new ArrayList<>();
        for (MethodTree method : methods) {
            // In a record's compact constructor the parameters are not written, and the fields are not set yet.
            int start = parsed.span(method).start();
            if (method.getParameters().stream().allMatch(each -> parsed.span(each).start() > start)) {
                wraps.addAll(wraps(parsed, method, isOutside || holdsSite.test(method)));
            }
        }
        return wraps;
    }

    private static List<Wrap> wraps(ParsedFile parsed, MethodTree method, boolean holdsSite) {
        Set<Modifier> flags = method.getModifiers().getFlags();
        String names = method.getParameters().stream().map(VariableTree::getName).collect(Collectors.joining(","));
        String type = method.getReturnType() == null ? "void" : method.getReturnType().toString();
        String zero = type.equals("boolean") ? "false" : "0";
        String start = method.getReturnType() instanceof PrimitiveTypeTree ? zero : "null";
        String before = (type.equals("void") ? "Object $result=null;" : type + " $result=" + start + ";")
                + "Throwable $thrown=null;Object $call=" + CALLS + "enter(" + holdsSite + ","
                + flags.contains(Modifier.PRIVATE) + "," + (flags.contains(Modifier.STATIC) ? "null" : "this")
                + ",\"" + names + "\",new Object[]{" + names + "});try{";
        String after = "}catch(Throwable $e){$thrown=$e;throw $e;}finally{" + CALLS + "exit($call,$result,$thrown);}";
        Span body = Body.of(parsed, method);
        List<Wrap> wraps = new ArrayList<>();
        wraps.add(Wrap.outside(new Span(body.start(), body.end() - 1), before, after));
        new TreeScanner<Void, Void>() {
            @Override
            public Void visitReturn(ReturnTree node, Void unused) {
                if (node.getExpression() != null) {
                    wraps.add(new Wrap(parsed.span(node.getExpression()), " $result=", null, "", "", false));
                }
                return null;
            }

            @Override
            public Void visitLambdaExpression(LambdaExpressionTree node, Void unused) {
                return null;
            }

            @Override
            public Void visitClass(ClassTree node, Void unused) {
                return null;
            }
        }.scan(method.getBody(), null);
        // An empty body has no span to put text around.
        return body.end() - 1 > body.start() ? wraps : List.of();
    }

    /** The values of the literals in a site's declaration, and then of those in the file's fields. */
    public static List<Object> constants(ParsedFile parsed, Span declaration) {
        List<Tree> literals = ParsedFile.find(
                parsed.tree(), node -> node instanceof LiteralTree && declaration.contains(parsed.span(node)));
        for (VariableTree field : Constants.fields(parsed)) {
            literals.addAll(ParsedFile.find(field.getInitializer(), LiteralTree.class::isInstance));
        }
        return literals.stream()
                .map(literal -> ((LiteralTree) literal).getValue())
                .filter(Objects::nonNull)
                .distinct()
                .toList();
    }
}
