package kalku.sites;

import com.sun.source.tree.ClassTree;
import java.util.List;
import java.util.regex.Pattern;

/** What a file says of itself as a whole. */
public final class Origin {
    private static final Pattern GENERATED = Pattern.compile(
            "(?is)@generated\\b|\\b(auto-?)?generated\\b.{0,200}\\bdo not (edit|modify)\\b"
                    + "|\\bGenerated from \\S+ by ANTLR\\b");

    private Origin() {}

    /** By the comments above its first type, or by that type's annotations. */
    public static boolean isGenerated(Unit unit) {
        if (types(unit).isEmpty()) {
            return false;
        }
        ClassTree first = types(unit).get(0);
        int code = unit.span(
                        unit.tree().getPackage() == null ? first : unit.tree().getPackage())
                .start();
        return GENERATED.matcher(unit.text().substring(0, code)).find()
                || first.getModifiers().getAnnotations().stream()
                        .anyMatch(annotation ->
                                Noise.lastName(annotation.getAnnotationType()).equals("Generated"));
    }

    /** The paths of the class files of its top-level types. */
    public static List<String> classFiles(Unit unit) {
        String folder = unit.tree().getPackageName() == null
                ? ""
                : unit.tree().getPackageName().toString().replace('.', '/') + "/";
        return types(unit).stream()
                .map(type -> folder + type.getSimpleName() + ".class")
                .toList();
    }

    private static List<ClassTree> types(Unit unit) {
        return unit.tree().getTypeDecls().stream()
                .filter(ClassTree.class::isInstance)
                .map(ClassTree.class::cast)
                .toList();
    }
}
