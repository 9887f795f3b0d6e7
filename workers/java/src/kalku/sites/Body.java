package kalku.sites;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.StatementTree;
import com.sun.source.tree.Tree;
import java.util.ArrayList;
import java.util.List;

/**
 * The body of a method or constructor, which matters only to the tests that enter it. It starts
 * after any call of another constructor, since no probe may stand before that.
 */
public record Body(String file, String name, Span span) {
    public static List<Body> allIn(String file, ParsedFile parsed) {
        return methods(parsed.tree().getTypeDecls()).stream()
                .map(method -> new Body(file, method.getName().toString(), of(parsed, method)))
                .toList();
    }

    /** The file without its method bodies and its tests. Compiling another file can depend on nothing else in it. */
    public static String outline(ParsedFile parsed) {
        StringBuilder outline = new StringBuilder();
        int from = 0;
        for (MethodTree method : methods(parsed.tree().getTypeDecls())) {
            boolean isTest = method.getModifiers().getAnnotations().stream()
                    .anyMatch(annotation -> parsed.text(annotation.getAnnotationType()).endsWith("Test"));
            Span left = isTest ? parsed.span(method) : of(parsed, method);
            outline.append(parsed.text(new Span(from, left.start())).strip());
            from = left.end();
        }
        return outline + parsed.text().substring(from).strip();
    }

    public Wrap probe() {
        return Wrap.outside(span, Wrap.SWITCH + "enter(#);", "");
    }

    static List<MethodTree> methods(List<? extends Tree> members) {
        List<MethodTree> methods = new ArrayList<>();
        for (Tree member : members) {
            if (member instanceof ClassTree type) {
                methods.addAll(methods(type.getMembers()));
            } else if (member instanceof MethodTree method && method.getBody() != null) {
                methods.add(method);
            }
        }
        return methods;
    }

    static Span of(ParsedFile parsed, MethodTree method) {
        Span block = parsed.span(method.getBody());
        List<? extends StatementTree> statements = method.getBody().getStatements();
        boolean delegates = !statements.isEmpty() && Statements.callsConstructor(statements.get(0));
        return new Span(delegates ? parsed.span(statements.get(0)).end() : block.start() + 1, block.end());
    }
}
