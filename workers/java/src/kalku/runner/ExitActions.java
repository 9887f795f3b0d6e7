package kalku.runner;

import kalku.record.Fields;
import java.io.File;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Does after each job what the project asked the JVM to do on exit. A warm JVM does not exit, so a file or table that
 * a shutdown hook should remove would otherwise stay, and fail the next cast or the user's own next run.
 */
final class ExitActions {
    private static final long MAX_WAIT_NANOS = TimeUnit.SECONDS.toNanos(10);

    private ExitActions() {}

    /** Runs the shutdown hooks that the tests added, and then deletes the files marked deleteOnExit. */
    static void run() throws InterruptedException, ReflectiveOperationException {
        List<Thread> hooks = new ArrayList<>();
        Class<?> registry = Class.forName("java.lang.ApplicationShutdownHooks");
        synchronized (registry) {
            ((Map<?, ?>) staticField(registry, "hooks")).keySet().forEach(hook -> hooks.add((Thread) hook));
        }
        hooks.removeIf(hook ->
                !(hook.getContextClassLoader() instanceof FreshLoader) || hook.getState() != Thread.State.NEW);
        for (Thread hook : hooks) {
            Runtime.getRuntime().removeShutdownHook(hook);
            hook.start();
        }
        long deadline = System.nanoTime() + MAX_WAIT_NANOS;
        for (Thread hook : hooks) {
            TimeUnit.NANOSECONDS.timedJoin(hook, deadline - System.nanoTime());
        }
        deleteMarkedFiles();
    }

    private static void deleteMarkedFiles() throws ReflectiveOperationException {
        Class<?> registry = Class.forName("java.io.DeleteOnExitHook");
        synchronized (registry) {
            Set<?> marked = (Set<?>) staticField(registry, "files");
            // The JVM deletes the newest first, so that a folder is empty by its turn.
            List<?> newestFirst = new ArrayList<>(marked);
            Collections.reverse(newestFirst);
            newestFirst.forEach(path -> new File((String) path).delete());
            marked.clear();
        }
    }

    private static Object staticField(Class<?> owner, String name) throws NoSuchFieldException {
        return Fields.read(null, owner.getDeclaredField(name));
    }
}
