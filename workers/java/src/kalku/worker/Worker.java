package kalku.worker;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import kalku.build.BuildTool;
import kalku.build.Module;
import kalku.build.Workspace;
import kalku.cast.Baseline;
import kalku.cast.Caster;
import kalku.cast.Jvms;
import kalku.cast.Plan;
import kalku.cast.Progress;
import kalku.cast.Suite;
import kalku.compile.Edits;
import kalku.compile.Javac;
import kalku.compile.Plugins;
import kalku.runner.Outcome;

/** The requests of the protocol, each answered with the fields of its reply. */
final class Worker {
    private static final double NANOS_PER_MILLI = 1e6;

    private final Path home;
    private final String tool;
    private final List<String> toolCommand;
    private final BiConsumer<String, Map<String, ?>> send;
    private final Javac javac = new Javac();
    private Workspace workspace;
    private boolean lead;
    private List<Module> modules;
    private Catalogue catalogue;
    private Plan plan;
    private Jvms jvms;
    private Caster caster;

    Worker(Path home, String tool, List<String> toolCommand, BiConsumer<String, Map<String, ?>> send) {
        this.home = home;
        this.tool = tool;
        this.toolCommand = toolCommand;
        this.send = send;
    }

    Map<String, ?> hello(Map<?, ?> request) throws IOException {
        // Build tools report real paths.
        Path tree = folder(request, "tree");
        lead = Boolean.TRUE.equals(request.get("lead"));
        workspace = new Workspace(
                number(request, "worker"),
                home,
                tree,
                tree.resolve((String) request.get("project")).normalize(),
                folder(request, "scratch"),
                folder(request, "shared"),
                folder(request, "cache"),
                request.get("settings") instanceof Map<?, ?> settings ? settings : Map.of(),
                number(request, "memory_limit_mb"));
        return Map.of("version", 1, "language", "java", "capabilities", List.of("reset", "reload", "update"));
    }

    Map<String, ?> prepare(Map<?, ?> request) throws IOException, InterruptedException {
        BuildTool buildTool = new BuildTool(workspace, tool, toolCommand);
        if (lead && !code(request).isEmpty()) {
            send.accept("progress", Map.of("message", "compiling with " + buildTool.name()));
            Javac.warmUp(home.resolve("src/kalku/probe"), workspace.scratch().resolve("warm-up"));
            buildTool.build(code(request), new Plugins(javac, workspace)::compile);
        }
        modules = lead && code(request).isEmpty() ? List.of() : BuildTool.modules(workspace);
        return prepared();
    }

    Map<String, ?> update(Map<?, ?> request) throws IOException {
        caster = null;
        for (String file : lead ? strings(request, "edited") : List.<String>of()) {
            new Edits(workspace, modules, javac).compile(file, Path.of((String) request.get("before")));
        }
        return prepared();
    }

    private Map<String, ?> prepared() {
        String jdk = "JDK " + Runtime.version();
        String toolchain = jdk + " (" + System.getProperty("java.home") + "), "
                + new BuildTool(workspace, tool, toolCommand).name();
        List<Path> libraries = modules.stream()
                .flatMap(module -> Stream.of(
                        module.main().classPath(),
                        module.main().processors(),
                        module.tests().classPath()))
                .flatMap(List::stream)
                .filter(entry -> !entry.startsWith(workspace.tree()))
                .distinct()
                .toList();
        // Only the build tool can tell whether a snapshot has a newer version.
        if (libraries.stream().anyMatch(entry -> Files.isDirectory(entry) || entry.toString().contains("-SNAPSHOT"))) {
            return Map.of("toolchain", toolchain);
        }
        Path user = Path.of(System.getProperty("user.home"));
        Stream<Path> tools = Stream.of(
                Path.of(System.getProperty("java.home"), "release"),
                user.resolve(".m2/settings.xml"),
                user.resolve(".gradle/gradle.properties"));
        List<String> outside =
                Stream.concat(tools, libraries.stream()).map(Path::toString).toList();
        return Map.of("toolchain", toolchain, "fingerprint", jdk, "outside", outside);
    }

    Map<String, ?> sites(Map<?, ?> request) throws IOException {
        catalogue = new Catalogue(workspace, modules, javac);
        return catalogue.list(code(request), strings(request, "spells"));
    }

    Map<String, ?> build(Map<?, ?> request) throws IOException {
        if (lead) {
            Planner planner = new Planner(workspace, modules, javac);
            for (Object each : (List<?>) request.get("sites")) {
                Map<?, ?> site = (Map<?, ?>) each;
                planner.add(number(site, "key"), number(site, "data"), catalogue.site(number(site, "data")));
            }
            planner.build(request.get("units") == null ? List.of() : catalogue.bodies())
                    .save(workspace);
        }
        plan = Plan.load(workspace);
        if (jvms == null) {
            jvms = new Jvms(workspace, modules);
        }
        jvms.take(plan);
        return Map.of();
    }

    Map<String, ?> baseline() throws IOException {
        for (Suite suite : new Baseline(workspace, modules, plan, jvms).run()) {
            send.accept(
                    "suite",
                    Map.of(
                            "id",
                            suite.id(),
                            "overhead_ms",
                            suite.overheadNanos() / NANOS_PER_MILLI,
                            "reached",
                            plan.reached(suite.reachedByAll()),
                            "entered",
                            plan.entered(suite.reachedByAll())));
            for (Outcome.Test test : suite.tests()) {
                send.accept(
                        "test",
                        Map.of(
                                "id", suite.fullId(test.id()),
                                "name", test.name(),
                                "suite", suite.id(),
                                "status", test.status().name().toLowerCase(Locale.ROOT),
                                "message", test.message(),
                                "ms", test.nanos() / NANOS_PER_MILLI,
                                "reached", plan.reached(test.reached()),
                                "inert", plan.inert(test),
                                "changed", plan.switched(test.changed()),
                                "entered", plan.entered(test.reached())));
            }
        }
        return Map.of();
    }

    Map<String, ?> cast(Map<?, ?> request, Progress progress) throws IOException {
        if (caster == null) {
            caster = new Caster(workspace, modules, plan, jvms, javac);
        }
        Caster.Request cast = new Caster.Request(
                number((Map<?, ?>) request.get("site"), "key"),
                strings(request, "tests"),
                Boolean.TRUE.equals(request.get("in_order")),
                Boolean.TRUE.equals(request.get("control")));
        return caster.cast(cast, progress);
    }

    /** Test JVMs start again when they are next needed. */
    Map<String, ?> reset() {
        if (jvms != null) {
            jvms.close();
        }
        return Map.of();
    }

    /** The files less those that are plainly tests, so that a change to tests alone starts no build. */
    private static List<String> code(Map<?, ?> request) {
        return strings(request, "files").stream()
                .filter(file -> !("/" + file).contains("/src/test/java/"))
                .toList();
    }

    private static Path folder(Map<?, ?> request, String field) throws IOException {
        return Files.createDirectories(Path.of((String) request.get(field))).toRealPath();
    }

    private static int number(Map<?, ?> request, String field) {
        return request.get(field) instanceof Double number ? number.intValue() : 0;
    }

    private static List<String> strings(Map<?, ?> request, String field) {
        return request.get(field) instanceof List<?> list
                ? list.stream().map(String.class::cast).toList()
                : List.of();
    }
}
