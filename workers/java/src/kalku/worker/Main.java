package kalku.worker;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import kalku.build.UserError;
import kalku.cast.Progress;

/** Speaks the worker protocol. Requests are served on another thread, so that this one can hear an abort. */
public final class Main {
    /** The compiler recurses as deep as an expression is long, and the switch makes it deeper. */
    private static final long STACK_BYTES = 64L << 20;

    private final PrintStream out = System.out;
    private final Worker worker;

    private Main(List<String> args) {
        worker = new Worker(Path.of(args.get(0)), args.get(1), args.subList(2, args.size()), this::send);
    }

    /** The arguments are the worker's folder, the build tool's name, and the command that runs it. */
    public static void main(String[] args) throws IOException {
        Main main = new Main(List.of(args));
        // Annotation processors print.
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
        Progress latest = new Progress(type -> {});
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            Map<?, ?> request = Json.read(line);
            if (request.get("type").equals("shutdown")) {
                return;
            }
            if (request.get("type").equals("abort")) {
                latest.abort();
            } else {
                Progress progress = new Progress(type -> send(type, Map.of()));
                latest = progress;
                server.execute(() -> serve(request, progress));
            }
        }
    }

    private void serve(Map<?, ?> request, Progress progress) {
        try {
            switch ((String) request.get("type")) {
                case "hello" -> send("ready", worker.hello(request));
                case "prepare" -> send("prepared", worker.prepare(request));
                case "update" -> send("prepared", worker.update(request));
                case "sites" -> send("sites", worker.sites(request));
                case "build" -> send("built", worker.build(request));
                case "baseline" -> send("baseline", worker.baseline());
                case "cast" -> send("cast", worker.cast(request, progress));
                case "reset", "reload" -> send((String) request.get("type"), worker.reset());
                default -> throw new UserError("the Java worker does not know the request " + request.get("type"));
            }
        } catch (UserError e) {
            send("error", Map.of("message", e.getMessage()));
        } catch (IOException | InterruptedException | RuntimeException | Error e) {
            e.printStackTrace();
            send(
                    "error",
                    Map.of(
                            "message",
                            "the Java worker failed: " + e + " at "
                                    + List.of(e.getStackTrace()).stream()
                                            .limit(3)
                                            .toList()));
        }
    }

    private synchronized void send(String type, Map<String, ?> fields) {
        Map<String, Object> message = new HashMap<>(fields);
        message.put("type", type);
        out.println(Json.write(message));
    }
}
