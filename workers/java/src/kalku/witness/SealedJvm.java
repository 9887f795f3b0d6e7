package kalku.witness;

import java.io.File;
import java.io.IOException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import kalku.build.Workspace;
import kalku.record.Difference;
import kalku.record.Variations;

/**
 * Runs {@link Variations} in a JVM that can neither change a file nor open a socket.
 *
 * @param seal what goes before its command line
 */
record SealedJvm(Workspace workspace, Path relay, List<String> seal) {
    private static final long MAX_START_MILLIS = 10_000;

    /** The last difference that it reported before it ended, or was ended. */
    Optional<Difference> run(Variations.Task task) throws IOException {
        List<String> command = new ArrayList<>(seal);
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx256m", "-ea"));
        command.addAll(List.of("-Xlog:disable", "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"));
        command.addAll(List.of("-cp", workspace.classes() + File.pathSeparator + relay, Variations.class.getName()));
        Process process = workspace
                .process(command, workspace.project())
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        // A loop in another file has no guard.
        CompletableFuture.delayedExecutor(MAX_START_MILLIS + task.millis(), TimeUnit.MILLISECONDS)
                .execute(process::destroyForcibly);
        Difference last = null;
        try (ObjectOutputStream out = new ObjectOutputStream(process.getOutputStream())) {
            out.writeObject(task);
            out.flush();
            ObjectInputStream in = new ObjectInputStream(process.getInputStream());
            in.setObjectInputFilter(ObjectInputFilter.Config.createFilter("kalku.record.*;java.base/*;!*"));
            while (true) {
                last = (Difference) in.readObject();
            }
        } catch (IOException | ClassNotFoundException e) {
            // Its output has ended.
            return Optional.ofNullable(last);
        } finally {
            process.destroyForcibly();
        }
    }
}
