package kalku.build;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The build tools' ways to choose tests, as regular expressions. */
final class Patterns {
    private static final List<String> SUREFIRE_INCLUDES = List.of("Test*", "*Test", "*Tests", "*TestCase");
    private static final List<String> SUREFIRE_EXCLUDES = List.of("*$*");
    private static final String REGEX = "%regex[";
    private static final Pattern WILDCARD = Pattern.compile("\\*\\*/|\\*\\*|.");

    private Patterns() {}

    /** Which classes Surefire runs. An item may hold several patterns, each with ! before it or #method after. */
    static Predicate<String> surefire(List<String> includes, List<String> excludes) {
        List<String> wanted =
                split(includes).filter(each -> !each.startsWith("!")).toList();
        List<String> unwanted = Stream.concat(
                        split(excludes.isEmpty() ? SUREFIRE_EXCLUDES : excludes),
                        split(includes).filter(each -> each.startsWith("!")).map(each -> each.substring(1)))
                .filter(each -> !each.contains("#"))
                .toList();
        return classFiles(
                (wanted.isEmpty() ? SUREFIRE_INCLUDES : wanted)
                        .stream().map(Patterns::surefireClass).toList(),
                unwanted.stream().map(Patterns::surefireClass).toList());
    }

    /** Matches the included {@code Class.method} names, if any pattern names methods. */
    static Optional<String> surefireMethods(List<String> includes) {
        List<String> wanted =
                split(includes).filter(each -> !each.startsWith("!")).toList();
        return wanted.stream().noneMatch(each -> each.contains("#"))
                ? Optional.empty()
                : either(wanted.stream().map(Patterns::surefireMethod));
    }

    static Optional<String> surefireExcludedMethods(List<String> excludes) {
        return either(split(excludes).filter(each -> each.contains("#")).map(Patterns::surefireMethod));
    }

    private static Stream<String> split(List<String> items) {
        return items.stream()
                .flatMap(item -> item.contains(REGEX) ? Stream.of(item) : Arrays.stream(item.split(",")))
                .map(String::strip);
    }

    private static String surefireClass(String pattern) {
        if (pattern.startsWith(REGEX)) {
            return pattern.substring(REGEX.length(), pattern.length() - 1).split("#")[0];
        }
        String name = pattern.replaceFirst("#.*", "")
                .replaceFirst("\\.(java|class|\\*)$", "")
                .replace('.', '/');
        return ant("**/" + (name.isEmpty() ? "*" : name) + ".class");
    }

    private static String surefireMethod(String pattern) {
        String[] parts = pattern.split("#", 2);
        String simpleName = parts[0].replaceFirst("\\.(java|class|\\*)$", "").replaceFirst(".*[./]", "");
        String methods = parts.length == 1
                ? ".*"
                : either(Arrays.stream(parts[1].split("\\+")).map(Patterns::ant))
                        .orElseThrow();
        return "(.*\\.)?" + ant(simpleName.isEmpty() ? "*" : simpleName) + "(\\$.*)?\\.(" + methods + ")";
    }

    /** Which classes Gradle's include and exclude choose. */
    static Predicate<String> ant(List<String> includes, List<String> excludes) {
        return classFiles(
                includes.isEmpty()
                        ? List.of(".*")
                        : includes.stream().map(Patterns::ant).toList(),
                Stream.concat(excludes.stream().map(Patterns::ant), Stream.of(".*\\$\\d.*"))
                        .toList());
    }

    /**
     * Gradle's test filter names a package, class or method. A capital first letter starts at the simple
     * class name.
     */
    static Optional<String> gradleFilter(List<String> patterns) {
        return either(patterns.stream()
                .map(pattern -> (Character.isUpperCase(pattern.charAt(0)) ? "(.*\\.)?" : "")
                        + ant(pattern.replace("*", "**")) + "(\\$.*|\\.[^.]*)?"));
    }

    private static Predicate<String> classFiles(List<String> includes, List<String> excludes) {
        List<Pattern> wanted = includes.stream().map(Pattern::compile).toList();
        List<Pattern> unwanted = excludes.stream().map(Pattern::compile).toList();
        return name -> {
            String file = name.replace('.', '/') + ".class";
            Predicate<Pattern> matches = pattern -> pattern.matcher(file).matches();
            return !name.endsWith("-info")
                    && wanted.stream().anyMatch(matches)
                    && unwanted.stream().noneMatch(matches);
        };
    }

    private static String ant(String pattern) {
        return WILDCARD.matcher(pattern.endsWith("/") ? pattern + "**" : pattern)
                .replaceAll(part -> Matcher.quoteReplacement(
                        switch (part.group()) {
                            case "**/" -> "(.*/)?";
                            case "**" -> ".*";
                            case "*" -> "[^/]*";
                            case "?" -> "[^/]";
                            default -> Pattern.quote(part.group());
                        }));
    }

    private static Optional<String> either(Stream<String> expressions) {
        return Optional.of(expressions.collect(Collectors.joining("|"))).filter(text -> !text.isEmpty());
    }
}
