package kalku.build;

import java.nio.file.Path;
import java.util.List;
import kalku.protocol.Request;

/**
 * This worker's folders and settings, from the request hello.
 *
 * @param home the folder of the worker's own source and classes
 * @param project the project's folder in the tree
 */
public record Workspace(
        int worker,
        Path home,
        Path tree,
        Path project,
        Path scratch,
        Path shared,
        Path cache,
        Request.Settings settings,
        boolean install,
        int memoryLimitMb) {

    public Path classes() {
        return home.resolve("classes");
    }

    /** The worker's own TMPDIR. A JVM ignores that variable, so each one that the worker starts is told. */
    public static String temporaryFolder() {
        return System.getenv().getOrDefault("TMPDIR", System.getProperty("java.io.tmpdir"));
    }

    /** The same workspace for another copy of the repository. */
    public Workspace movedTo(Path otherTree, Path otherShared) {
        Path otherProject = otherTree.resolve(tree.relativize(project));
        return new Workspace(
                worker, home, otherTree, otherProject, scratch, otherShared, cache, settings, install, memoryLimitMb);
    }

    /** Prepares a program's start. It gets the user's own locale back, unless the tree's path needs a Unicode one. */
    public ProcessBuilder process(List<String> command, Path directory) {
        ProcessBuilder builder = new ProcessBuilder(command).directory(directory.toFile());
        String locale = builder.environment().remove("KALKU_USERS_LOCALE");
        if (locale != null && tree.toString().chars().allMatch(letter -> letter < 128)) {
            builder.environment().compute("LC_ALL", (name, ours) -> locale.isEmpty() ? null : locale);
        }
        return builder;
    }
}
