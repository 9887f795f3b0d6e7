package kalku.witness;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import kalku.build.Module;
import kalku.build.Workspace;
import kalku.protocol.Reply;
import kalku.record.Call;
import kalku.record.Difference;
import kalku.record.Value;
import kalku.sites.Site;

/** Writes a witness as a test class, in the framework of its module. */
final class OfferedTest {
    private static final String TEMPLATE =
            """
            %simport static %s.%s;

            import %s;

            public class %s {
                // This pins what the code does today. Check that it is what you want.
                @Test
                public void %s() throws Exception {
                    %s;
                }
            }
            """;

    private OfferedTest() {}

    /** Null where the call or its outcome cannot be written, or the module has no tests. */
    static Reply.Offered of(Workspace workspace, Module module, Site site, Difference difference) {
        Optional<Path> root = module.test().roots().stream()
                .filter(folder -> folder.startsWith(workspace.tree()) && Files.isDirectory(folder))
                .findFirst();
        if (!difference.isTestable() || root.isEmpty() || module.tests().classes().isEmpty()) {
            return null;
        }
        Call call = difference.call();
        String owner = call.input().owner();
        String prefix = owner.substring(0, owner.lastIndexOf('.') + 1);
        UnaryOperator<String> names =
                binary -> binary.replaceFirst("^(java\\.lang\\.|" + Pattern.quote(prefix) + ")(?=[^.]*$)", "");
        String framework = framework(module);
        String source = call.input().source(names);
        String check;
        if (call.thrown() != null) {
            check = "assertThrows(" + names.apply(call.thrown()).replace('$', '.') + ".class, () -> " + source + ")";
        } else {
            check = equality(framework.equals("org.testng"), call.result(), call.result().source(names), source);
        }

        String name = (call.input().isConstructor() ? "constructor" : call.input().method()) + "KeepsItsOutcome";
        int hash = (site.change().span() + site.change().replacement()).hashCode();
        String digest = String.format("%06x", hash & 0xffffff);
        String type = owner.substring(prefix.length()).replace("$", "") + "Pin" + digest + "Test";
        String text = TEMPLATE.formatted(
                prefix.isEmpty() ? "" : "package " + prefix.replaceFirst("\\.$", ";\n\n"),
                framework + (framework.endsWith(".api") ? ".Assertions" : ".Assert"),
                check.substring(0, check.indexOf('(')),
                framework + (framework.equals("org.testng") ? ".annotations.Test" : ".Test"),
                type,
                name,
                check);
        Path file = root.get().resolve(prefix.replace('.', '/') + type + ".java");
        return new Reply.Offered(workspace.tree().relativize(file).toString(), type + "." + name, text);
    }

    private static String framework(Module module) {
        if (module.tests().framework().equals("testng")) {
            return "org.testng";
        }
        boolean hasJupiter = module.test().classPath().stream()
                .anyMatch(jar -> jar.getFileName().toString().startsWith("junit-jupiter-api"));
        return hasJupiter ? "org.junit.jupiter.api" : "org.junit";
    }

    private static String equality(boolean actualFirst, Value result, String expected, String actual) {
        if (result.type().equals("boolean") && result.kind() == Value.Kind.SCALAR || result.equals(Value.NULL)) {
            return "assert" + Character.toUpperCase(expected.charAt(0)) + expected.substring(1) + "(" + actual + ")";
        }
        String method = result.kind() == Value.Kind.ARRAY && !actualFirst ? "assertArrayEquals(" : "assertEquals(";
        // JUnit 4 wants a tolerance for fractions.
        boolean isFraction = result.type().equals("double") || result.type().equals("float");
        String sides = actualFirst ? actual + ", " + expected : expected + ", " + actual;
        return method + sides + (isFraction ? ", 0)" : ")");
    }
}
