package kalku.worker;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import kalku.build.UserError;
import kalku.cast.CastControl;
import kalku.protocol.Reply;
import kalku.protocol.Request;

/** Reads requests and writes replies. Requests are served on a second thread, so that an abort can arrive meanwhile. */
public final class Main {
    /** The compiler recurses as deep as an expression is long, and the mutant schemata make expressions deeper. */
    private static final long STACK_BYTES = 64L << 20;

    private static final int FRAMES_SHOWN = 3;

    private final PrintStream out = System.out;
    private final Worker worker;

    private Main(List<String> args) {
        worker = new Worker(Path.of(args.get(0)), args.get(1), args.subList(2, args.size()), this::send);
    }

    /** The arguments are the worker's folder, the build tool's name, and the command that runs the build tool. */
    public static void main(String[] args) throws IOException {
        Main main = new Main(List.of(args));
        // What an annotation processor prints must not end up among the replies.
        System.setOut(System.err);
        try {
            main.listen();
        } finally {
            ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
        }
        Runtime.getRuntime().halt(0);
    }

    private void listen() throws IOException {
        ExecutorService server = Executors.newSingleThreadExecutor(task -> {
            Thread thread = new Thread(null, task, "requests", STACK_BYTES);
            thread.setDaemon(true);
            return thread;
        });
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        CastControl latest = new CastControl(this::send);
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            Request request = Request.parse(line);
            String bareType = request instanceof Request.Bare bare ? bare.type() : "";
            if (bareType.equals("shutdown")) {
                return;
            }
            if (bareType.equals("abort")) {
                latest.abort();
            } else {
                CastControl control = new CastControl(this::send);
                latest = control;
                server.execute(() -> serve(request, control));
            }
        }
    }

    private void serve(Request request, CastControl control) {
        try {
            worker.serve(request, control);
        } catch (UserError e) {
            send(new Reply.Note("error", e.getMessage()));
        } catch (IOException | InterruptedException | RuntimeException | Error e) {
            e.printStackTrace();
            List<StackTraceElement> frames =
                    Arrays.stream(e.getStackTrace()).limit(FRAMES_SHOWN).toList();
            send(new Reply.Note("error", "the Java worker failed: " + e + " at " + frames));
        }
    }

    private synchronized void send(Reply reply) {
        out.println(reply.toLine());
    }
}
