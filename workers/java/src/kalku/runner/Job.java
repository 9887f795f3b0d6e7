package kalku.runner;

import java.io.Serializable;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * One run of tests in one class loader.
 *
 * @param isBaseline whether to run on after a failure; a cast stops there, and reports each step as it happens
 * @param watchState whether to note what the tests leave in static fields
 * @param keepLoader whether to leave what it can of its class loader for the next job
 */
public record Job(Mutant mutant, Selection selection, boolean isBaseline, boolean watchState, boolean keepLoader)
        implements Serializable {
    public Job(Mutant mutant, Selection selection, boolean isBaseline, boolean watchState) {
        this(mutant, selection, isBaseline, watchState, false);
    }

    /** What a job leaves for the next. It is sent before the job's outcome. */
    public enum Kept {
        NOTHING,
        /** The classes of the libraries. The project's classes and Spring's contexts start anew. */
        LIBRARIES,
        /** All classes, with all that they hold. */
        CONTEXT
    }

    /**
     * How the wekufe gets into the test JVM.
     *
     * @param key the wekufe to switch on, or 0
     * @param others further wekufe to switch on
     * @param patched the classes to load from the overlay folder
     */
    public record Mutant(int key, List<Integer> others, Set<String> patched, LoopLimit loopLimit)
            implements Serializable {
        public static final Mutant NONE = new Mutant(0, List.of(), Set.of(), LoopLimit.NONE);

        public List<Integer> keys() {
            return Stream.concat(Stream.of(key), others.stream()).toList();
        }
    }

    /** A job is ended once it has passed both. A step is one round of a loop, or one run of a site. */
    public record LoopLimit(long steps, long nanos) implements Serializable {
        public static final LoopLimit NONE = new LoopLimit(Long.MAX_VALUE, 0);
    }

    /** The tests named in {@code only}, or when that is empty all tests of the classes but those in {@code except}. */
    public record Selection(List<String> classes, List<String> only, Set<String> except) implements Serializable {
        public static Selection allOf(List<String> classes) {
            return new Selection(classes, List.of(), Set.of());
        }

        public boolean has(String test) {
            return only.isEmpty() ? !except.contains(test) : only.contains(test);
        }
    }

    public enum Signal {
        /** Sent in place of a job to end the one that runs. */
        ABORT,
        /** Sent after a job that kept its context. The answer is what is kept without that. */
        DROP_CONTEXT,
        /** Ends the JVM once it has run the shutdown hooks of the jobs that kept something. */
        EXIT
    }
}
