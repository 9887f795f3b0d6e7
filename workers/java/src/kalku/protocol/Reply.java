package kalku.protocol;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A message to kalku. docs/protocol.md gives the meaning of each field. A component that is null is not sent. */
public interface Reply {
    /** The message's type, which is the record's name in lower case. */
    default String type() {
        return getClass().getSimpleName().toLowerCase(Locale.ROOT);
    }

    /** One line of the worker's output. */
    default String toLine() {
        Map<String, Object> fields = Records.toJson(this);
        fields.put("type", type());
        return Json.write(fields);
    }

    /** A message that has no fields, such as {@code built} or {@code running}. */
    record Bare(String type) implements Reply {}

    /** A message of the type {@code progress} or {@code error}. */
    record Note(String type, String message) implements Reply {}

    record Ready(int version, String language, List<String> capabilities, List<String> spells) implements Reply {}

    record Prepared(
            String toolchain, String fingerprint, String uncacheable, List<String> outside, List<String> outsideTrees)
            implements Reply {}

    record Sites(List<Site> sites, List<Skipped> skipped, List<Unit> units) implements Reply {}

    record Site(
            String file,
            int start,
            int end,
            String replacement,
            String spell,
            String enclosing,
            List<Integer> statement,
            List<Integer> declaration,
            List<Integer> sameAs,
            String noise,
            List<String> calls,
            List<String> operator,
            Integer anchor,
            int data) {}

    /** A part of a file that has no sites, or with an {@code end} of 0 the whole file. */
    record Skipped(String file, String reason, String detail, String fix, int start, int end) {}

    record Unit(String file, String name, int start, int end) {}

    enum Status {
        PASSED,
        SKIPPED,
        FAILED,
        LOOPED,
        ABORTED,
        CRASHED,
        COMPILE_ERROR
    }

    /** kalku sends this and {@link Test} back to each worker, to hand the baseline over. */
    record Suite(
            String id, double overheadMs, List<Integer> reached, List<Integer> entered, long steps, boolean runsToEnd)
            implements Reply, Request {}

    record Test(
            String id,
            String name,
            String suite,
            Status status,
            String message,
            double ms,
            List<Integer> reached,
            List<Integer> inert,
            List<Integer> changed,
            List<Integer> entered,
            List<String> sees,
            List<String> leaves,
            boolean stateful,
            long steps,
            List<String> sources,
            TestData data)
            implements Reply, Request {}

    /**
     * What a cast needs to know of a test's run in the baseline.
     *
     * @param skips how many of its invocations skipped themselves
     * @param state by class, the fingerprint of its static fields where this test changed it
     * @param plain whether it passes only on classes that have no probes
     */
    record TestData(String testClass, int skips, Map<String, Long> state, boolean plain) {}

    record Baseline(boolean traced) implements Reply {}

    record Plain(String dir, List<String> env, List<String> build, List<String> test, boolean coarseClock)
            implements Reply {}

    record Witness(boolean searched, Found found, Offered offered) implements Reply {}

    record Found(String call, String original, String changed, String from, String test) {}

    record Offered(String file, String name, String text) {}

    record Cast(
            Status status,
            String message,
            String test,
            List<String> ran,
            List<String> skipped,
            List<Integer> entered,
            boolean teardown,
            boolean atStart,
            boolean loaded,
            boolean missed,
            boolean settled,
            boolean hermetic,
            boolean outOfMemory,
            boolean slowPath,
            List<Long> runs)
            implements Reply {

        public static Cast compileError(String message) {
            return new Cast(
                    Status.COMPILE_ERROR, message, null, null, null, null, false, false, false, false, false, false,
                    false, true, null);
        }
    }
}
