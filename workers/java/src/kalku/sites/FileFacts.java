package kalku.sites;

import com.sun.source.tree.ClassTree;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.Pattern;
import kalku.build.Module.SourceSet;

/** Facts about a source file as a whole. */
public final class FileFacts {
    private static final Pattern GENERATED = Pattern.compile(
            "(?is)@generated\\b|\\b(auto-?)?generated\\b.{0,200}\\bdo not (edit|modify)\\b"
                    + "|\\bGenerated from \\S+ by ANTLR\\b");

    private FileFacts() {}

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

    /** The binary names of its top-level types. */
    public static List<String> classNames(Unit unit) {
        return types(unit).stream()
                .map(type -> packagePrefix(unit) + type.getSimpleName())
                .toList();
    }

    /** Whether the build made classes of it. A file with no type can only be a package's annotations. */
    public static boolean wasCompiled(Unit unit, SourceSet sources) {
        List<String> names = types(unit).isEmpty() ? List.of(packagePrefix(unit) + "package-info") : classNames(unit);
        return names.stream().map(sources::classFile).allMatch(Files::exists);
    }

    private static String packagePrefix(Unit unit) {
        return unit.tree().getPackageName() == null ? "" : unit.tree().getPackageName() + ".";
    }

    private static List<ClassTree> types(Unit unit) {
        return unit.tree().getTypeDecls().stream()
                .filter(ClassTree.class::isInstance)
                .map(ClassTree.class::cast)
                .toList();
    }
}
