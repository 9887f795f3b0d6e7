package kalku.runner;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ForkJoinWorkerThread;
import kalku.probe.Switch;
import kalku.record.Calls;

/** One job, on a thread and in a class loader of its own, so that no static field or thread-local outlives it. */
final class Run {
    private static final int MAX_IDLE_THREADS = 64;
    private static final long STRAY_THREAD_WAIT_MILLIS = 20;
    /** One group for all runs, as a group is never collected on JDK 17. */
    private static final ThreadGroup TESTS = new ThreadGroup("tests");

    private final Job job;
    private final Setup setup;
    private final Driver driver;
    private final ClassPath classPath;
    private final Channel channel;
    private final FreshLoader loader;
    private final Recorder recorder;
    private final Globals globals = new Globals();
    private final Thread tests = new Thread(TESTS, this::runTests, "main");
    private final boolean isReused;
    private final Optional<Set<String>> handlesBefore;
    private volatile boolean aborted;
    private volatile Job.Kept kept = Job.Kept.NOTHING;

    /** The previous job is null for the first. */
    Run(Job job, Setup setup, Driver driver, ClassPath classPath, Channel channel, Run previous) {
        this.job = job;
        this.setup = setup;
        this.driver = driver;
        this.classPath = classPath;
        this.channel = channel;
        Job.Kept left = previous == null ? Job.Kept.NOTHING : previous.kept;
        isReused = left == Job.Kept.CONTEXT;
        loader = switch (left) {
            case CONTEXT -> previous.loader;
            case LIBRARIES -> previous.loader.renewed();
            case NOTHING -> job.keepLoader() && setup.modules().isEmpty()
                    ? FreshLoader.paired(classPath)
                    : new FreshLoader(classPath, job.mutant().patched());
        };
        handlesBefore = Handles.open();
        recorder = new Recorder(job, new Statics(loader, globals), loader::effects, this::send);
    }

    void start() {
        Switch.activate(setup.sites(), job.mutant().key(), job.mutant().others());
        tests.setContextClassLoader(loader);
        tests.start();
        Thread watcher = new Thread(this::finish, "kalku");
        // The worker waits for an outcome. If none can be sent, ending the JVM ends that wait.
        watcher.setUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        watcher.start();
    }

    void abort() {
        if (tests.isAlive()) {
            aborted = true;
            recorder.stop();
            Switch.halt();
            TESTS.interrupt();
        }
    }

    private void runTests() {
        try {
            if (!isReused) {
                classPath.modulePath().defineIn(loader);
            }
            Switch.guard(job.mutant().loopLimit().steps(), job.mutant().loopLimit().nanos());
            driver.run(job.selection(), setup.settings(), recorder);
        } catch (Exception | Error e) {
            recorder.failedOutsideTests("", e);
        }
    }

    private void finish() {
        try {
            tests.join();
            Outcome outcome = recorder.outcome(end());
            Calls.drain().forEach(this::send);
            // The verdict is in, so shutdown hooks may clean up as they do without the wekufe.
            Switch.deactivate();
            Switch.guard(Long.MAX_VALUE, 0);
            kept = keep(outcome);
            if (kept != Job.Kept.NOTHING) {
                globals.restore();
                send(kept);
                send(outcome);
                return;
            }
            ExitActions.run();
            globals.restore();
            boolean tainted = threadsRemain()
                    || recorder.outOfMemory()
                    || loader.effects().contains(Effect.JVM_WIDE)
                    || loader.effects().contains(Effect.DRIVERS) && !(closedAll() && Registries.forgetDrivers())
                    || loader.effects().contains(Effect.MBEANS) && !Registries.forgetMBeans(loader)
                    || classPath.defined() > setup.classBudget();
            send(tainted ? outcome.asTainted() : outcome);
        } catch (InterruptedException | ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    /** A wekufe that ran during set-up would stay in it. An open port or file could get in another worker's way. */
    private Job.Kept keep(Outcome outcome) throws InterruptedException {
        if (!job.keepLoader() || outcome.end() != Outcome.End.FINISHED || classPath.defined() > setup.classBudget()) {
            return Job.Kept.NOTHING;
        }
        return !recorder.ranOutsideTests() && closedAll() ? Job.Kept.CONTEXT : dropContext();
    }

    /** Ends what this job has made, and returns what is then fit to keep. */
    Job.Kept dropContext() throws InterruptedException {
        boolean isClean = loader.canRenew() && SpringContexts.close(loader) && !threadsRemain() && closedAll();
        kept = isClean ? Job.Kept.LIBRARIES : Job.Kept.NOTHING;
        return kept;
    }

    /** A connection that is left open may hold a lock or a transaction in its database. */
    private boolean closedAll() {
        return handlesBefore.isPresent()
                && handlesBefore.get().containsAll(Handles.open().orElseThrow());
    }

    private Outcome.End end() {
        if (recorder.outOfMemory()) {
            return Outcome.End.OUT_OF_MEMORY;
        }
        if (Switch.looped()) {
            return Outcome.End.LOOPED;
        }
        return aborted ? Outcome.End.ABORTED : Outcome.End.FINISHED;
    }

    /** Whether a thread of this job could act during the next. One that only waits for work never gets any. */
    private boolean threadsRemain() throws InterruptedException {
        Thread[] all = new Thread[MAX_IDLE_THREADS];
        int count = TESTS.enumerate(all);
        List<Thread> strays = Arrays.asList(all).subList(0, count);
        for (Thread stray : strays) {
            if (!isIdle(stray)) {
                stray.interrupt();
                stray.join(STRAY_THREAD_WAIT_MILLIS);
                if (!isIdle(stray)) {
                    return true;
                }
            }
        }
        return count == all.length;
    }

    private static boolean isIdle(Thread thread) {
        return switch (thread.getState()) {
            case TERMINATED, WAITING -> true;
            case TIMED_WAITING -> thread instanceof ForkJoinWorkerThread;
            default -> false;
        };
    }

    private void send(Serializable message) {
        try {
            channel.send(message);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
