package kalku.runner;

/**
 * A step in a cast, which the test JVM reports at once in case it hangs or dies in the next.
 *
 * @param name a class's name or a test's id
 */
public record Event(Kind kind, String name) {
    public enum Kind {
        CLASS_STARTED,
        CLASS_FINISHED,
        TEST_STARTED,
        TEST_FINISHED
    }

    /** Events are sent as strings, which are far cheaper to serialise than records. */
    String encode() {
        return kind.ordinal() + name;
    }

    public static Event decode(String text) {
        return new Event(Kind.values()[text.charAt(0) - '0'], text.substring(1));
    }
}
