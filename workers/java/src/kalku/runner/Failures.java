package kalku.runner;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import kalku.probe.Switch;

/** Reads what a test threw, which may be null. */
final class Failures {
    private static final int MAX_MESSAGE = 600;

    private Failures() {}

    static boolean isOutOfMemory(Throwable failure) {
        return causes(failure).stream().anyMatch(OutOfMemoryError.class::isInstance);
    }

    /** The exception and its root cause. */
    static String describe(Throwable failure) {
        List<Throwable> chain = causes(failure);
        String text = chain.isEmpty() ? "failed" : shortened(chain.get(0));
        return chain.size() > 1 ? text + "\ncaused by " + shortened(chain.get(chain.size() - 1)) : text;
    }

    private static List<Throwable> causes(Throwable failure) {
        Set<Throwable> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        List<Throwable> chain = new ArrayList<>();
        for (Throwable cause = failure; cause != null && seen.add(cause); cause = cause.getCause()) {
            chain.add(cause);
        }
        return chain;
    }

    private static String shortened(Throwable failure) {
        try {
            String text = failure.toString();
            return text.substring(0, Math.min(text.length(), MAX_MESSAGE));
        } catch (RuntimeException | Switch.Halt e) {
            // The wekufe may lie in the exception's own getMessage.
            return failure.getClass().getName();
        }
    }
}
