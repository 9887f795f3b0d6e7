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
    public static boolean isGenerated(ParsedFile parsed) {
        if (types(parsed).isEmpty()) {
            return false;
        }
        ClassTree first = types(parsed).get(0);
        int code = parsed.span(
                        parsed.tree().getPackage() == null ? first : parsed.tree().getPackage())
                .start();
        return GENERATED.matcher(parsed.text().substring(0, code)).find()
                || first.getModifiers().getAnnotations().stream()
                        .anyMatch(annotation ->
                                Noise.lastName(annotation.getAnnotationType()).equals("Generated"));
    }

    /** The binary names of its top-level types. */
    public static List<String> classNames(ParsedFile parsed) {
        return types(parsed).stream()
                .map(type -> packagePrefix(parsed) + type.getSimpleName())
                .toList();
    }

    /** Whether the build made classes of it. A file with no type can only be a package's annotations. */
    public static boolean wasCompiled(ParsedFile parsed, SourceSet sources) {
        List<String> names =
                types(parsed).isEmpty() ? List.of(packagePrefix(parsed) + "package-info") : classNames(parsed);
        return names.stream().map(sources::classFile).allMatch(Files::exists);
    }

    private static String packagePrefix(ParsedFile parsed) {
        return parsed.tree().getPackageName() == null ? "" : parsed.tree().getPackageName() + ".";
    }

    private static List<ClassTree> types(ParsedFile parsed) {
        return parsed.tree().getTypeDecls().stream()
                .filter(ClassTree.class::isInstance)
                .map(ClassTree.class::cast)
                .toList();
    }
}
