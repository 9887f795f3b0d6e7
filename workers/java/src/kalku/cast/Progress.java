package kalku.cast;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** One cast under way: it tells kalku when the clock runs, and takes an abort from another thread. */
public final class Progress {
    /** How long tests get to unwind. A loop inside the JDK never does, and costs the JVM. */
    private static final long GRACE_MILLIS = 1000;

    private final Consumer<String> tell;
    private boolean running;
    private boolean aborted;
    private TestJvm busy;

    /** The consumer sends a message of the given type. */
    public Progress(Consumer<String> tell) {
        this.tell = tell;
    }

    /** Stops the clock while a JVM starts. */
    void pause() {
        if (running) {
            running = false;
            tell.accept("compiling");
        }
    }

    void resume() {
        if (!running) {
            running = true;
            tell.accept("running");
        }
    }

    /** Names the JVM that has the job, or with null that none has. */
    synchronized void setBusy(TestJvm jvm) {
        busy = jvm;
        if (aborted) {
            abort();
        }
    }

    public synchronized void abort() {
        aborted = true;
        if (busy != null) {
            busy.abort();
            CompletableFuture.delayedExecutor(GRACE_MILLIS, TimeUnit.MILLISECONDS)
                    .execute(this::killIfBusy);
        }
    }

    private synchronized void killIfBusy() {
        if (busy != null) {
            busy.kill();
        }
    }

    synchronized boolean isAborted() {
        return aborted;
    }
}
