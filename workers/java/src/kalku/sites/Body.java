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
    public static List<Body> allIn(String file, Unit unit) {
        return methods(unit.tree().getTypeDecls()).stream()
                .map(method -> new Body(file, method.getName().toString(), of(unit, method)))
                .toList();
    }

    /** The file less its bodies and its tests: all that the compiling of another file can depend on. */
    public static String outline(Unit unit) {
        StringBuilder outline = new StringBuilder();
        int from = 0;
        for (MethodTree method : methods(unit.tree().getTypeDecls())) {
            boolean isTest = method.getModifiers().getAnnotations().stream()
                    .anyMatch(annotation -> unit.text(annotation.getAnnotationType()).endsWith("Test"));
            Span left = isTest ? unit.span(method) : of(unit, method);
            outline.append(unit.text(new Span(from, left.start())).strip());
            from = left.end();
        }
        return outline + unit.text().substring(from).strip();
    }

    public Wrap probe() {
        return Wrap.outside(span, Wrap.SWITCH + "enter(#);", "");
    }

    private static List<MethodTree> methods(List<? extends Tree> members) {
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

    private static Span of(Unit unit, MethodTree method) {
        Span block = unit.span(method.getBody());
        List<? extends StatementTree> statements = method.getBody().getStatements();
        boolean delegates = !statements.isEmpty() && Statements.callsConstructor(statements.get(0));
        return new Span(delegates ? unit.span(statements.get(0)).end() : block.start() + 1, block.end());
    }
}
