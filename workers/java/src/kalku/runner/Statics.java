package kalku.runner;

import kalku.record.Fields;
import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Fingerprints the static fields after each test. If a test leaves the same state with a wekufe as in the baseline,
 * no other test can see the wekufe through a cache or a singleton.
 */
public final class Statics {
    /** The fingerprint of state that is too large or cannot be read. It never counts as the same state. */
    public static final long UNKNOWN = Long.MIN_VALUE;

    private static final String JDK_SETTINGS = "java.lang.System";

    private final FreshLoader loader;
    private final Globals globals;
    private final Map<String, Long> last = new HashMap<>();
    private final Set<String> immutable = new HashSet<>();
    private String unknown;

    Statics(FreshLoader loader, Globals globals) {
        this.loader = loader;
        this.globals = globals;
        last.put(JDK_SETTINGS, globals.fingerprint());
    }

    /** The classes whose static fields changed since the last call, with their fingerprints. */
    Map<String, Long> changes() {
        // One class that cannot be read makes every later state differ, whatever the others hold.
        if (unknown != null) {
            return Map.of(unknown, UNKNOWN);
        }
        Map<String, Long> changes = new HashMap<>();
        note(JDK_SETTINGS, globals.fingerprint(), changes);
        for (Class<?> type : loader.classes()) {
            if (!immutable.contains(type.getName()) && Fields.isInitialised(type)) {
                inspect(type, changes);
            }
        }
        return changes;
    }

    /** Whether any of these classes has static state that a test could have chosen, as it cannot a constant. */
    boolean anyMutable(Set<String> classNames) {
        return !immutable.containsAll(classNames);
    }

    private void inspect(Class<?> type, Map<String, Long> changes) {
        try {
            Field[] fields = Fields.statics(type);
            Fingerprint fingerprint = new Fingerprint();
            if (fields.length > 0) {
                note(type.getName(), fingerprint.of(null, fields), changes);
            }
            if (fingerprint.isImmutable()) {
                immutable.add(type.getName());
            }
        } catch (RuntimeException | LinkageError | StackOverflowError e) {
            // Too large, changing under another thread, or with a field of a type that is not on the class path.
            unknown = type.getName();
            changes.put(unknown, UNKNOWN);
        }
    }

    private void note(String name, long fingerprint, Map<String, Long> changes) {
        Long before = last.put(name, fingerprint);
        if (before == null || before != fingerprint) {
            changes.put(name, fingerprint);
        }
    }
}
