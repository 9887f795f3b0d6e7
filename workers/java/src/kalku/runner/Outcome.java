package kalku.runner;

import java.io.Serializable;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What came of a job.
 *
 * @param tests those that ran, in order; in a cast, up to the first failure
 * @param outside the sites that ran outside any test class
 * @param trailing whether a site ran after the last test of its class
 * @param spent whether the JVM holds something of this job and must not take another
 */
public record Outcome(
        End end,
        List<Test> tests,
        BitSet outside,
        long outsideTicks,
        boolean trailing,
        Set<Trait> traits,
        boolean spent)
        implements Serializable {

    public enum End {
        FINISHED,
        LOOPED,
        ABORTED,
        OUT_OF_MEMORY
    }

    public enum Status {
        PASSED,
        SKIPPED,
        FAILED
    }

    /**
     * One test with all its invocations, or a class that failed outside its tests.
     *
     * @param changed the sites whose wekufe gives another value at least once
     * @param inChildren the sites that ran in a JVM which it started, where that is not known
     * @param state by class, the fingerprint of its static fields where this test changed it
     */
    public record Test(
            String id,
            String name,
            String testClass,
            Status status,
            String message,
            long nanos,
            long ticks,
            BitSet reached,
            BitSet changed,
            BitSet inChildren,
            Map<String, Long> state)
            implements Serializable {}

    /** Sent at the first failure of a cast, since the JVM may not live to finish the job. */
    public record Failure(List<String> passed, Test test) implements Serializable {}
}
