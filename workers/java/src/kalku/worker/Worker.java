package kalku.worker;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import kalku.build.BuildTool;
import kalku.build.Model;
import kalku.build.PlainCommands;
import kalku.build.UserError;
import kalku.build.Workspace;
import kalku.cast.Baseline;
import kalku.cast.CastControl;
import kalku.cast.Caster;
import kalku.cast.Jvms;
import kalku.cast.Plan;
import kalku.compile.Edits;
import kalku.compile.Javac;
import kalku.compile.Patcher;
import kalku.compile.Plugins;
import kalku.protocol.Reply;
import kalku.protocol.Request;
import kalku.witness.Search;

/** Answers the requests of the protocol, and keeps what each leaves for the next. */
final class Worker {
    private static final List<String> CAPABILITIES =
            List.of("reset", "reload", "update", "adopt", "plain", "witness", "skip", "together");
    private static final List<String> SPELLS =
            List.of("arm", "compare", "connect", "negate", "literal", "call", "arithmetic", "return");

    private final Path home;
    private final BuildTool buildTool;
    private final Consumer<Reply> send;
    private final Javac javac = new Javac();
    private Workspace workspace;
    private boolean lead;
    private Model model;
    private SiteIndex siteIndex;
    private Plan plan;
    private Jvms jvms;
    private Caster caster;
    private Search search;
    private final Map<String, Reply.Test> tests = new LinkedHashMap<>();

    Worker(Path home, String tool, List<String> toolCommand, Consumer<Reply> send) {
        this.home = home;
        this.buildTool = new BuildTool(tool.equals("maven"), toolCommand);
        this.send = send;
    }

    void serve(Request request, CastControl control) throws IOException, InterruptedException {
        if (request instanceof Request.Hello hello) {
            send.accept(hello(hello));
        } else if (request instanceof Request.Prepare prepare) {
            send.accept(prepare(prepare));
        } else if (request instanceof Request.Update update) {
            send.accept(update(update));
        } else if (request instanceof Request.Sites sites) {
            siteIndex = new SiteIndex(workspace, model, javac);
            send.accept(siteIndex.list(sites.files(), sites.spells()));
        } else if (request instanceof Request.Build build) {
            send.accept(build(build));
        } else if (request instanceof Reply.Suite suite) {
            caster.adopt(suite);
        } else if (request instanceof Reply.Test test) {
            tests.put(test.id(), test);
            caster.adopt(test);
        } else if (request instanceof Request.Baseline baseline) {
            send.accept(new Baseline(plan, jvms, Set.copyOf(baseline.skip())).run(this::report));
        } else if (request instanceof Request.Plain plain) {
            send.accept(new PlainCommands(workspace, model.modules(), buildTool, new Plugins(javac, workspace)::compile)
                    .answer(plain, plan.files(), tests.values()));
        } else if (request instanceof Request.Witness witness) {
            List<Reply.Test> reaching = witness.tests().stream().map(tests::get).toList();
            send.accept(search.find(plan.targets().get(witness.site().key()).site(), reaching, witness, control));
        } else if (request instanceof Request.Cast cast) {
            send.accept(caster.cast(cast, control));
        } else if (request instanceof Request.Bare bare) {
            serveBare(bare.type());
        }
    }

    private void report(Reply message) {
        if (message instanceof Reply.Test test) {
            tests.put(test.id(), test);
        }
        send.accept(message);
    }

    private void serveBare(String type) throws IOException {
        switch (type) {
            case "adopt" -> {
                // Each suite and test was taken over as it arrived.
            }
            case "reset", "reload" -> {
                // Test JVMs start again when they are next needed.
                if (jvms != null) {
                    jvms.close();
                }
            }
            default -> throw new UserError("the Java worker does not know the request " + type);
        }
        send.accept(new Reply.Bare(type));
    }

    private Reply hello(Request.Hello request) throws IOException {
        Path tree = realFolder(request.tree());
        lead = request.lead();
        workspace = new Workspace(
                request.worker(),
                home,
                tree,
                tree.resolve(request.project()).normalize(),
                realFolder(request.scratch()),
                realFolder(request.shared()),
                realFolder(request.cache()),
                request.settings(),
                request.install(),
                request.memoryLimitMb());
        return new Reply.Ready(1, "java", CAPABILITIES, SPELLS);
    }

    private Reply prepare(Request.Prepare request) throws IOException, InterruptedException {
        if (lead) {
            send.accept(new Reply.Note("progress", "compiling with " + buildTool.name()));
            Javac.warmUp(home.resolve("src/kalku/probe"), workspace.scratch().resolve("warm-up"));
            buildTool.build(workspace, request.files(), new Plugins(javac, workspace)::compile);
        }
        model = Model.read(workspace);
        return Inputs.describe(workspace, model, buildTool);
    }

    private Reply update(Request.Update request) throws IOException {
        for (String file : lead ? request.edited() : List.<String>of()) {
            new Edits(workspace, model.modules(), javac).compile(file, Path.of(request.before()));
        }
        return Inputs.describe(workspace, model, buildTool);
    }

    private Reply build(Request.Build request) throws IOException {
        if (lead) {
            Planner planner = new Planner(workspace, model.modules(), javac);
            request.sites().forEach(site -> planner.add(site.key(), site.data(), siteIndex.site(site.data())));
            planner.build(request.units().isEmpty() ? List.of() : siteIndex.bodies())
                    .save(workspace);
        }
        plan = Plan.load(workspace);
        tests.clear();
        if (jvms == null) {
            jvms = new Jvms(workspace, model.modules());
        }
        jvms.use(plan);
        Patcher patcher = new Patcher(workspace, model.modules(), javac, buildTool);
        caster = new Caster(model.modules(), plan, jvms, patcher);
        search = new Search(workspace, model.modules(), patcher, caster, jvms.relay());
        return new Reply.Bare("built");
    }

    /** Build tools report paths with their links resolved, and the worker's must match users. */
    private static Path realFolder(String path) throws IOException {
        return Files.createDirectories(Path.of(path)).toRealPath();
    }
}
