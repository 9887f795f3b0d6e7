package kalku.cast;

import java.io.File;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import kalku.build.Folders;
import kalku.build.Module;
import kalku.build.Workspace;
import kalku.probe.Relay;
import kalku.runner.Job;
import kalku.runner.Outcome;
import kalku.runner.Setup;

/**
 * This worker's test JVMs: one for each module in use, since each has its own class path, arguments and folder. A
 * module with {@link PlainTests} has a second, which runs the build's classes in place of the mutant schemata.
 */
public final class Jvms {
    private record Key(String module, boolean plain) {}

    private static final Map<String, String> DRIVERS =
            Map.of("platform", "PlatformDriver", "junit4", "JUnit4Driver", "testng", "TestNgDriver");
    private static final PathMatcher ARCHUNIT = FileSystems.getDefault().getPathMatcher("glob:**/archunit-*.jar");
    private static final int MAX_JVMS = 4;
    private static final int MB_PER_JVM = 500;
    private static final int UNLIMITED_MB = 4000;
    /** The rest of the ceiling is for the JVM's own memory, so that the heap runs out first. */
    private static final double HEAP_SHARE = 0.6;
    /** Discarded classes linger behind soft references and in the frameworks' caches. */
    private static final int CLASSES_PER_MB = 50;

    private final Workspace workspace;
    private final List<Module> modules;
    private final int memoryMb;
    /** The least recently used comes first. */
    private final Map<Key, TestJvm> running = new LinkedHashMap<>(MAX_JVMS, 1, true);

    private Plan plan;

    public Jvms(Workspace workspace, List<Module> modules) throws IOException {
        this.workspace = workspace;
        this.modules = modules;
        memoryMb = workspace.memoryLimitMb() == 0 ? UNLIMITED_MB : workspace.memoryLimitMb();
        Files.createDirectories(overlay());
        Files.write(Files.createDirectories(relay()).resolve(Relay.RESOURCE), new byte[Relay.HEADER_BYTES]);
    }

    /** The modules whose tests can see a site, in build order. */
    List<Module> suites() {
        return modules.stream()
                .filter(module -> plan.drivers().containsKey(module.id()))
                .toList();
    }

    TestSources sources(Module module) throws IOException {
        return new TestSources(workspace.tree(), module, modules);
    }

    /** The folder of the {@link Overlay}. It is on the class path, so that JVMs started by tests use it too. */
    Path overlay() {
        return workspace.scratch().resolve("overlay");
    }

    public Path relay() {
        return workspace.scratch().resolve("relay");
    }

    /** Passes a new build on to the running JVMs, and starts the first suite's JVM ahead of its first job. */
    public void use(Plan built) throws IOException {
        plan = built;
        dropKeptLoaders();
        Folders.empty(overlay());
        for (Module module : modules) {
            closePlain(module);
            if (isWarm(module, false)) {
                running.get(new Key(module.id(), false)).renew(setup(module));
            }
        }
        if (!suites().isEmpty()) {
            get(suites().get(0), false);
        }
    }

    boolean isWarm(Module module, boolean plain) {
        TestJvm jvm = running.get(new Key(module.id(), plain));
        return jvm != null && jvm.isAlive();
    }

    Job.Kept kept(Module module) {
        return isWarm(module, false) ? running.get(new Key(module.id(), false)).kept() : Job.Kept.NOTHING;
    }

    void dropContexts() {
        running.values().forEach(TestJvm::dropContext);
    }

    void dropKeptLoaders() {
        running.values().stream().filter(jvm -> jvm.kept() != Job.Kept.NOTHING).forEach(TestJvm::kill);
    }

    TestJvm get(Module module, boolean plain) throws IOException {
        Key key = new Key(module.id(), plain);
        TestJvm jvm = running.get(key);
        if (jvm == null || !jvm.isAlive()) {
            running.remove(key);
            if (running.size() >= Math.max(1, Math.min(MAX_JVMS, memoryMb / MB_PER_JVM))) {
                running.remove(running.keySet().iterator().next()).kill();
            }
            jvm = start(module, plain);
            running.put(key, jvm);
        }
        jvm.awaitWarm();
        return jvm;
    }

    /** The outcome is null if the tests ended the JVM. */
    record BaselineRun(TestJvm jvm, Outcome outcome) {}

    /** Runs tests with no wekufe, and on past any failure. */
    BaselineRun runBaseline(Module module, Job.Selection selection, boolean plain) throws IOException {
        dropKeptLoaders();
        TestJvm jvm = get(module, plain);
        try (ReplacedClasses built = builtClasses(module)) {
            // ArchUnit takes a class's probed or its plain copy by the hash of the path, which differs between workers.
            if (!plain && module.tests().classPath().stream().anyMatch(ARCHUNIT::matches)) {
                for (Path schema : schemata(module)) {
                    built.replaceWith(schema);
                }
            }
            jvm.send(new Job(Job.Mutant.NONE, selection, true, true));
            Outcome outcome = jvm.receive().outcome();
            if (outcome == null) {
                jvm.awaitExit();
            } else if (outcome.tainted()) {
                jvm.kill();
            }
            return new BaselineRun(jvm, outcome);
        }
    }

    ReplacedClasses builtClasses(Module module) {
        return new ReplacedClasses(module.tests().classPath().stream()
                .filter(entry -> entry.startsWith(workspace.tree()) && Files.isDirectory(entry))
                .toList());
    }

    private List<Path> schemata(Module module) {
        return modules.stream()
                .filter(module::sees)
                .map(seen -> Plan.schema(workspace, seen))
                .toList();
    }

    void closePlain(Module module) {
        TestJvm jvm = running.remove(new Key(module.id(), true));
        if (jvm != null) {
            jvm.kill();
        }
    }

    public void close() {
        running.values().forEach(TestJvm::kill);
        running.clear();
    }

    private TestJvm start(Module module, boolean plain) throws IOException {
        Module.Tests tests = module.tests();
        List<Path> classPath = new ArrayList<>(List.of(overlay()));
        classPath.addAll(plain ? List.of() : schemata(module));
        classPath.addAll(tests.classPath());
        classPath.addAll(
                List.of(relay(), workspace.classes(), Path.of(plan.drivers().get(module.id()))));

        // A class path can be longer than the system allows one argument to be.
        String joined = classPath.stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator));
        Path argumentFile = workspace.scratch().resolve("class-path");
        Files.writeString(argumentFile, "-cp \"" + joined.replace("\\", "\\\\").replace("\"", "\\\"") + "\"");
        List<String> command = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
        command.addAll(arguments(tests));
        command.addAll(List.of("@" + argumentFile, "kalku.runner.Main"));

        ProcessBuilder builder = workspace.process(command, Files.createDirectories(tests.directory()));
        builder.environment().putAll(tests.environment());
        Path log = workspace.scratch().resolve((plain ? "plain-" : "tests-") + modules.indexOf(module) + ".log");
        return new TestJvm(builder, setup(module), log);
    }

    private Setup setup(Module module) {
        Map<String, String> origins = new HashMap<>();
        modules.forEach(each -> origins.put(
                Plan.schema(workspace, each).toString(), each.main().classes().toString()));
        return new Setup(
                plan.targets().size() + plan.bodies(),
                "kalku.runner." + DRIVERS.get(module.tests().framework()),
                module.tests().settings(),
                module.tests().properties(),
                overlay().toString(),
                origins,
                module.tests().modules().stream().map(Path::toString).toList(),
                module.tests().classPath().stream().map(Path::toString).toList(),
                arguments(module.tests()),
                (long) memoryMb * CLASSES_PER_MB);
    }

    /** kalku's arguments come first, so that the project's and the user's override them. */
    private List<String> arguments(Module.Tests tests) {
        List<String> users = new ArrayList<>(tests.jvmArguments());
        users.addAll(workspace.settings().jvmArgs());
        // Classes live for one cast, which is too short for optimising or verifying them to pay.
        List<String> arguments =
                new ArrayList<>(List.of("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-XX:MetaspaceSize=96m"));
        arguments.addAll(List.of("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"));
        arguments.add("--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED");
        arguments.add("--add-exports=java.base/jdk.internal.module=ALL-UNNAMED");
        arguments.add("-Djava.io.tmpdir=" + Workspace.temporaryFolder());
        // Lets a library attach its agent without starting another JVM.
        arguments.add("-Djdk.attach.allowAttachSelf=true");
        // Mockito need not attach this one then. Attaching writes to /tmp, which run.confine forbids.
        tests.classPath().stream()
                .filter(jar -> jar.getFileName().toString().matches("byte-buddy-agent-\\d.*\\.jar"))
                .limit(1)
                .forEach(jar -> arguments.add("-javaagent:" + jar));
        if (users.stream().noneMatch(argument -> argument.matches("-XX:\\+Use\\w+GC"))) {
            arguments.add("-XX:+UseSerialGC");
        }
        if (workspace.memoryLimitMb() > 0 && users.stream().noneMatch(argument -> argument.startsWith("-Xms"))) {
            arguments.add("-Xmx" + (int) (memoryMb * HEAP_SHARE) + "m");
        }
        arguments.addAll(users);
        return arguments;
    }
}
