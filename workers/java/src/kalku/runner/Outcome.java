package kalku.runner;

import java.io.Serializable;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The result of a job.
 *
 * @param tests those that ran, in order; in a cast, up to the first failure
 * @param teardowns in a cast, the checks that failed after their tests had passed
 * @param outside the sites that ran outside any test class
 * @param ranAfterTests whether the wekufe's site ran after the last test of a class
 * @param runs how often the site of each wekufe that was on ran, or null if another JVM ran one too
 * @param tainted whether the JVM still holds something of this job, and so must not take another
 */
public record Outcome(
        End end,
        List<Test> tests,
        List<Teardown> teardowns,
        BitSet outside,
        long outsideSteps,
        boolean ranAfterTests,
        Set<Effect> effects,
        List<Long> runs,
        boolean tainted)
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
     * @param skips how many of its invocations skipped themselves
     * @param changed the sites whose wekufe gives another value at least once
     * @param inChildren the sites that ran in a JVM which the test started, where their values are not watched
     * @param state by class, the fingerprint of its static fields where this test changed it
     * @param leavesObjects whether it changed or created something in memory that a later test could read
     * @param effects those of all the code that had run by its end; empty in a cast
     */
    public record Test(
            String id,
            String name,
            String testClass,
            Status status,
            String message,
            int skips,
            long nanos,
            long steps,
            BitSet reached,
            BitSet changed,
            BitSet inChildren,
            Map<String, Long> state,
            boolean leavesObjects,
            Set<Effect> effects)
            implements Serializable {}

    /** A failure in {@code @AfterAll} or its like. The last test is the one that ran just before. */
    public record Teardown(String testClass, String lastTest, String message) implements Serializable {}

    Outcome asTainted() {
        return new Outcome(end, tests, teardowns, outside, outsideSteps, ranAfterTests, effects, runs, true);
    }
}
