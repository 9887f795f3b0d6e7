package kalku.runner;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One run of tests in one fresh class loader.
 *
 * @param key the wekufe to switch on, or 0
 * @param patched classes to take from the overlay folder
 * @param budgets by test, for the loop guard; null in the baseline, which has none
 * @param watchState whether to note what the tests leave in static fields
 */
public record Job(int key, Set<String> patched, Selection selection, Map<String, Budget> budgets, boolean watchState)
        implements Serializable {

    /** The tests named in {@code only}, or when that is empty all tests of the classes less {@code except}. */
    public record Selection(List<String> classes, List<String> only, Set<String> except) implements Serializable {
        public boolean has(String test) {
            return only.isEmpty() ? !except.contains(test) : only.contains(test);
        }
    }

    public record Budget(long steps, long nanos) implements Serializable {}

    /** The budget of what runs outside any known test. */
    public static final String BETWEEN_TESTS = "";

    boolean isBaseline() {
        return budgets == null;
    }

    /** Sent in place of a job to end the one that runs. */
    public enum Signal {
        ABORT
    }
}
