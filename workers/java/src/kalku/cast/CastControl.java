package kalku.cast;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import kalku.protocol.Reply;

/** Tells kalku when a cast's deadline should count, and passes kalku's abort on to the JVM that runs the tests. */
public final class CastControl {
    /** How long tests get to end after an abort. A loop inside the JDK never ends, so its JVM is killed. */
    private static final long GRACE_MILLIS = 1000;

    private final Consumer<Reply> send;
    private boolean running;
    private boolean aborted;
    private TestJvm busy;

    public CastControl(Consumer<Reply> send) {
        this.send = send;
    }

    public void pauseDeadline() {
        if (running) {
            running = false;
            send.accept(new Reply.Bare("compiling"));
        }
    }

    public void resumeDeadline() {
        if (!running) {
            running = true;
            send.accept(new Reply.Bare("running"));
        }
    }

    /** Names the JVM that is running tests, or with null says that none is. */
    synchronized void setBusy(TestJvm jvm) {
        busy = jvm;
        if (aborted) {
            abort();
        }
    }

    /** Called from another thread than the cast's. */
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

    public synchronized boolean isAborted() {
        return aborted;
    }
}
