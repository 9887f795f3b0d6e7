package kalku.cast;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import kalku.record.Call;
import kalku.runner.Event;
import kalku.runner.Outcome;

/** What a test JVM reported during one job. It tells how far the tests came even if the JVM died. */
final class JobLog {
    private final Set<String> finished = new LinkedHashSet<>();
    private final List<Call> calls = new ArrayList<>();
    private boolean nothingStarted = true;
    private String runningClass;
    private String runningTest;
    private Outcome.Test failure;
    private Outcome outcome;

    void add(Object message) {
        if (message instanceof Outcome last) {
            outcome = last;
        } else if (message instanceof Outcome.Test failed) {
            failure = failed;
        } else if (message instanceof Call call) {
            calls.add(call);
        } else {
            add(Event.decode((String) message));
        }
    }

    private void add(Event event) {
        nothingStarted = false;
        runningTest = null;
        switch (event.kind()) {
            case CLASS_STARTED -> runningClass = event.name();
            case CLASS_FINISHED -> runningClass = null;
            case TEST_STARTED -> runningTest = event.name();
            case TEST_FINISHED -> finished.add(event.name());
        }
    }

    /** The ids of the tests that finished without failing, in order. */
    Set<String> finished() {
        return finished;
    }

    List<Call> calls() {
        return calls;
    }

    boolean nothingStarted() {
        return nothingStarted;
    }

    /** Null between classes. */
    String runningClass() {
        return runningClass;
    }

    /** Null between tests. */
    String runningTest() {
        return runningTest;
    }

    /** The first test of a cast that failed, or null. */
    Outcome.Test failure() {
        return failure;
    }

    /** Null if the JVM ended before the job did. */
    Outcome outcome() {
        return outcome;
    }
}
