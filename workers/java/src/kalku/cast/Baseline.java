package kalku.cast;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kalku.build.Module;
import kalku.build.UserError;
import kalku.compile.Schema.Form;
import kalku.protocol.Reply;
import kalku.runner.Driver;
import kalku.runner.Effect;
import kalku.runner.Job;
import kalku.runner.Outcome;
import kalku.runner.Statics;

/**
 * Runs every suite with no wekufe, and reports it to kalku.
 *
 * @param skip the ids of the tests to leave out
 */
public record Baseline(Plan plan, Jvms jvms, Set<String> skip) {
    private static final double NANOS_PER_MILLI = 1e6;
    /** With a slower start, running a suite's tests in several small casts costs more than running too many. */
    private static final double MAX_CHEAP_START_MILLIS = 10_000;

    private static final Pattern TEST_ANNOTATION = Pattern.compile("Lorg/(junit|testng)/[\\w/]*Test(Factory)?;");

    /** Sends the suites and their tests, and returns the message that ends them. */
    public Reply run(Consumer<Reply> send) throws IOException {
        Set<Effect> effects = new HashSet<>();
        for (Module module : jvms.suites()) {
            effects.addAll(run(module, send));
        }
        boolean usesFiles = !Collections.disjoint(effects, Set.of(Effect.READS, Effect.WRITES, Effect.INSPECTS));
        return new Reply.Baseline(!usesFiles || !effects.contains(Effect.FINDS_CODE));
    }

    private Reply.Test describe(Module module, Outcome.Test test, boolean plain, TestSources sources)
            throws IOException {
        boolean writes = test.effects().contains(Effect.WRITES);
        boolean sharesMemory = !Collections.disjoint(
                test.effects(), Set.of(Effect.SHARES_OBJECTS, Effect.JVM_WIDE, Effect.DRIVERS, Effect.MBEANS));
        // A framework that searches the class path, or a suite of classes, may use a test file that nothing names.
        boolean namesAll = !test.effects().contains(Effect.INSPECTS)
                && !module.tests().framework().equals("testng")
                && test.name().startsWith(Driver.name(test.testClass(), null));
        return new Reply.Test(
                Suite.protocolId(module, test.id()),
                test.name(),
                module.id(),
                Reply.Status.valueOf(test.status().name()),
                test.message(),
                test.nanos() / NANOS_PER_MILLI,
                plain ? visibleSites(module) : plan.reached(test.reached()),
                plan.inert(test),
                plan.switched(test.changed()),
                plain ? IntStream.range(0, plan.bodies()).boxed().toList() : plan.entered(test.reached()),
                // Reads of static fields are not watched, so any test may make one.
                channels(true, writes || test.effects().contains(Effect.READS)),
                channels(test.leavesObjects() || sharesMemory, writes),
                test.state().containsValue(Statics.UNKNOWN),
                test.steps(),
                namesAll ? sources.of(test.testClass()) : List.of(),
                new Reply.TestData(test.testClass(), test.skips(), test.state(), plain));
    }

    /** Nothing tells which sites a test without probes runs, so it is taken to reach them all. */
    private List<Integer> visibleSites(Module module) {
        return plan.targets().keySet().stream()
                .filter(key -> plan.targets().get(key).testers().contains(module.id()))
                .sorted()
                .toList();
    }

    /** The channel "files" stands for all that lies outside the JVM, such as a database. */
    private static List<String> channels(boolean memory, boolean files) {
        return Stream.of(memory ? "memory" : null, files ? "files" : null)
                .filter(Objects::nonNull)
                .toList();
    }

    private Set<Effect> run(Module module, Consumer<Reply> send) throws IOException {
        List<String> classes = module.tests().classes();
        Map<String, Outcome.Test> tests = new LinkedHashMap<>();
        BitSet outside = new BitSet();
        long outsideSteps = 0;
        boolean tainted = false;
        Set<Effect> effects = new HashSet<>();
        jvms.get(module, false);
        long started = System.nanoTime();
        for (List<String> together :
                module.tests().isolated() ? classes.stream().map(List::of).toList() : List.of(classes)) {
            Outcome outcome = run(module, together);
            outcome.tests().forEach(test -> tests.putIfAbsent(test.id(), test));
            outside.or(outcome.outside());
            outsideSteps += outcome.outsideSteps();
            tainted |= outcome.tainted();
            effects.addAll(outcome.effects());
        }
        long outsideNanos = System.nanoTime()
                - started
                - tests.values().stream().mapToLong(Outcome.Test::nanos).sum();
        if (tests.isEmpty() && !skipped(module).isEmpty()) {
            return effects;
        }
        check(module, tests);
        addUntraced(module, tests.values().stream().toList(), outside);
        // In a cast, any test may have to start a framework. The slowest test's time bounds that cost.
        long overhead = outsideNanos
                + tests.values().stream().mapToLong(Outcome.Test::nanos).max().orElse(0);
        double overheadMs = overhead / NANOS_PER_MILLI;
        // No driver can run the likeliest killer first and stop there, so small casts pay wherever they start cheaply.
        boolean runsToEnd = !tainted && !module.tests().isolated() && overheadMs <= MAX_CHEAP_START_MILLIS;
        send.accept(new Reply.Suite(
                module.id(), overheadMs, plan.reached(outside), plan.entered(outside), outsideSteps, runsToEnd));
        sendTests(module, tests.values(), send);
        return effects;
    }

    private void sendTests(Module module, Collection<Outcome.Test> probed, Consumer<Reply> send) throws IOException {
        Map<String, List<Outcome.Test>> plain = new PlainTests(jvms, module).find(probed);
        TestSources sources = jvms.sources(module);
        Map<String, Reply.Test> messages = new LinkedHashMap<>();
        for (Outcome.Test test : probed) {
            if (plain.containsKey(test.id())) {
                for (Outcome.Test result : plain.get(test.id())) {
                    messages.put(result.id(), describe(module, result, true, sources));
                }
            } else {
                messages.putIfAbsent(test.id(), describe(module, test, false, sources));
            }
        }
        messages.values().forEach(send);
    }

    /** By the test framework's ids. */
    private Set<String> skipped(Module module) {
        String prefix = Suite.protocolId(module, "");
        return skip.stream()
                .filter(id -> id.startsWith(prefix))
                .map(id -> id.substring(prefix.length()))
                .collect(Collectors.toSet());
    }

    private Outcome run(Module module, List<String> classes) throws IOException {
        Jvms.BaselineRun run = jvms.runBaseline(module, new Job.Selection(classes, List.of(), skipped(module)), false);
        Outcome outcome = run.outcome();
        if (outcome == null) {
            throw new UserError("the tests of " + module.describe()
                    + " end their JVM with no change made; fix that first: " + run.jvm().exitMessage());
        }
        if (outcome.end() == Outcome.End.OUT_OF_MEMORY) {
            throw new UserError("the tests of " + module.describe()
                    + " run out of memory with no change made; raise run.memory_limit_mb");
        }
        return outcome;
    }

    private static void check(Module module, Map<String, Outcome.Test> tests) throws IOException {
        if (tests.containsKey("")) {
            throw new UserError("the tests of " + module.describe() + " cannot be loaded; fix that first: "
                    + tests.get("").message());
        }
        Map<String, String> settings = module.tests().settings();
        boolean narrowed = List.of(Driver.GROUPS, Driver.EXCLUDED_GROUPS, Driver.NAMES, Driver.EXCLUDED_NAMES).stream()
                .anyMatch(key -> !settings.getOrDefault(key, "").isEmpty());
        for (String name : tests.isEmpty() && !narrowed ? module.tests().classes() : List.<String>of()) {
            Path file = module.test().classFile(name);
            if (Files.exists(file)
                    && TEST_ANNOTATION
                            .matcher(Files.readString(file, StandardCharsets.ISO_8859_1))
                            .find()) {
                throw new UserError(
                        "no test was found in " + module.describe() + ", though " + name + " has some; check that the"
                                + " build runs them, with their framework's engine among its test dependencies");
            }
        }
    }

    /** Any test may see a site that has no probe, or a constant that another file has a copy of. */
    private void addUntraced(Module module, List<Outcome.Test> tests, BitSet reachedByAll) {
        BitSet traced = new BitSet();
        tests.stream()
                .filter(test -> test.status() == Outcome.Status.PASSED)
                .forEach(test -> traced.or(test.reached()));
        plan.targets().forEach((key, target) -> {
            if (target.testers().contains(module.id())
                    && (target.form() == Form.UNTRACED || target.site().constant() != null && !traced.get(key))) {
                reachedByAll.set(key);
            }
        });
    }
}
