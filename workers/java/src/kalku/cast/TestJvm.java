package kalku.cast;

import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.io.Serializable;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import kalku.build.UserError;
import kalku.runner.Channel;
import kalku.runner.Job;
import kalku.runner.Setup;

/** A running test JVM. */
final class TestJvm {
    /** A JVM that waits for a debugger, say, never starts. */
    private static final int MAX_START_MILLIS = 120_000;

    private static final long MAX_EXIT_SECONDS = 10;
    private static final int LOG_TAIL_BYTES = 1500;
    private static final long MAX_LOG_BYTES = 1 << 24;

    private final Process process;
    private final Path log;
    private final Socket socket;
    private final Channel channel;
    private boolean warm;
    private Job.Kept kept = Job.Kept.NOTHING;

    /** Starts the builder's command, with the port to connect to as one more argument. */
    TestJvm(ProcessBuilder builder, Setup setup, Path log) throws IOException {
        this.log = log;
        truncateLog();
        byte[] secret = UUID.randomUUID().toString().getBytes(StandardCharsets.US_ASCII);
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            builder.command().add(Integer.toString(server.getLocalPort()));
            process = builder.redirectErrorStream(true)
                    .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()))
                    .start();
            server.setSoTimeout(MAX_START_MILLIS);
            process.onExit().thenRun(() -> close(server));
            try {
                try (OutputStream in = process.getOutputStream()) {
                    in.write(secret);
                }
                socket = accept(server, secret);
                channel = new Channel(socket);
                channel.send(setup);
            } catch (IOException e) {
                throw notStarted();
            }
        }
    }

    private static Socket accept(ServerSocket server, byte[] secret) throws IOException {
        while (true) {
            Socket socket = server.accept();
            socket.setSoTimeout(MAX_START_MILLIS);
            if (Arrays.equals(socket.getInputStream().readNBytes(secret.length), secret)) {
                return socket;
            }
            socket.close();
        }
    }

    private static void close(ServerSocket server) {
        try {
            server.close();
        } catch (IOException e) {
            e.printStackTrace();
        }
    }

    private UserError notStarted() throws IOException {
        return new UserError("the JVM for the tests did not start; check the build's JVM arguments and java.jvm_args: "
                + exitMessage());
    }

    /** Waits until the JVM has loaded the test framework. */
    void awaitWarm() throws IOException {
        if (!warm) {
            JobLog answer = receive();
            if (answer.outcome() == null) {
                throw notStarted();
            }
            if (answer.failure() != null) {
                throw new UserError("the test framework does not start; check the project's test dependencies: "
                        + answer.failure().message());
            }
            // From here on, kalku sets the deadlines.
            socket.setSoTimeout(0);
            warm = true;
        }
    }

    void send(Job job) throws IOException {
        if (log.toFile().length() > MAX_LOG_BYTES) {
            truncateLog();
        }
        signal(job);
    }

    /** Tells the JVM of a new build, so that it reads its classes again. */
    void renew(Setup setup) throws IOException {
        awaitWarm();
        signal(setup);
    }

    void abort() {
        signal(Job.Signal.ABORT);
    }

    private void signal(Serializable message) {
        try {
            channel.send(message);
        } catch (IOException e) {
            // Killing the JVM ends any wait for its answer.
            kill();
        }
    }

    /** Waits until the job or the JVM ends. */
    JobLog receive() {
        JobLog job = new JobLog();
        kept = Job.Kept.NOTHING;
        try {
            while (job.outcome() == null) {
                Object message = channel.receive();
                if (message instanceof Job.Kept left) {
                    kept = left;
                } else {
                    job.add(message);
                }
            }
        } catch (IOException e) {
            // The JVM ended, which leaves the log without an outcome.
        }
        return job;
    }

    /** What its next job would take over from its last. */
    Job.Kept kept() {
        return kept;
    }

    /** Leaves at most the libraries to the next job. A JVM that cannot do so is ended. */
    void dropContext() {
        if (kept != Job.Kept.CONTEXT) {
            return;
        }
        try {
            socket.setSoTimeout((int) TimeUnit.SECONDS.toMillis(MAX_EXIT_SECONDS));
            channel.send(Job.Signal.DROP_CONTEXT);
            if (channel.receive() == Job.Kept.LIBRARIES) {
                socket.setSoTimeout(0);
                kept = Job.Kept.LIBRARIES;
            } else {
                kill();
            }
        } catch (IOException e) {
            kill();
        }
    }

    boolean isAlive() {
        return process.isAlive();
    }

    void kill() {
        // Once it has exited, its children are no longer its descendants.
        List<ProcessHandle> children = process.descendants().toList();
        if (kept != Job.Kept.NOTHING) {
            // A shutdown hook may remove a file or a table, which the user's next run would find.
            kept = Job.Kept.NOTHING;
            signal(Job.Signal.EXIT);
            awaitExit(process, MAX_EXIT_SECONDS);
        }
        children.forEach(ProcessHandle::destroyForcibly);
        awaitExit(process.destroyForcibly(), MAX_EXIT_SECONDS);
    }

    /** Gives a JVM that has closed its channel a moment to exit with its own status, and then kills it. */
    void awaitExit() {
        awaitExit(process, 1);
        kill();
    }

    private static void awaitExit(Process process, long seconds) {
        process.onExit().completeOnTimeout(process, seconds, TimeUnit.SECONDS).join();
    }

    /** Ends the JVM, and tells how it ended and what it last wrote. */
    String exitMessage() throws IOException {
        awaitExit();
        try (RandomAccessFile in = new RandomAccessFile(log.toFile(), "r")) {
            byte[] tail = new byte[(int) Math.min(in.length(), LOG_TAIL_BYTES)];
            in.seek(in.length() - tail.length);
            in.readFully(tail);
            return (exitStatus() + "\n" + new String(tail, StandardCharsets.UTF_8)).strip();
        }
    }

    String exitStatus() {
        return process.isAlive() ? "no exit status" : "exit status " + process.exitValue();
    }

    private void truncateLog() throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(log.toFile(), "rw")) {
            file.setLength(0);
        }
    }
}
