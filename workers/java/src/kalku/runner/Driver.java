package kalku.runner;

import java.util.List;
import java.util.Map;

/** Runs tests with one framework. Each is compiled against the project's own version of it. */
public interface Driver {
    /** The setting that lists the tags, categories or groups to run. */
    String GROUPS = "kalku.groups";

    /** The setting that lists those to leave out. */
    String EXCLUDED_GROUPS = "kalku.excludedGroups";

    /** The setting that lists TestNG's suite files. */
    String SUITE_FILES = "kalku.suiteFiles";

    /** The setting with a regular expression for the {@code Class.method} names to run. */
    String NAMES = "kalku.names";

    /** The setting with one for those to leave out. */
    String EXCLUDED_NAMES = "kalku.excludedNames";

    /** Runs the selected tests, one at a time. The context class loader is the project's. */
    void run(Job.Selection selection, Map<String, String> settings, Recorder recorder) throws Exception;

    static Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(name, false, Thread.currentThread().getContextClassLoader());
    }

    static List<String> list(Map<String, String> settings, String key) {
        String value = settings.getOrDefault(key, "").strip();
        return value.isEmpty() ? List.of() : List.of(value.split("\\s*,\\s*"));
    }

    static boolean isFilteredOut(Map<String, String> settings, String testClass, String method) {
        String name = testClass + "." + method;
        return settings.containsKey(NAMES) && !name.matches(settings.get(NAMES))
                || settings.containsKey(EXCLUDED_NAMES) && name.matches(settings.get(EXCLUDED_NAMES));
    }

    /** A test's name as people write it. */
    static String name(String testClass, String method) {
        String simple = testClass.substring(testClass.lastIndexOf('.') + 1);
        return method == null ? simple : simple + "." + method;
    }
}
