package kalku.cast;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import kalku.build.BuildTool;
import kalku.build.Module;
import kalku.build.Workspace;
import kalku.compile.Javac;
import kalku.compile.Patcher;
import kalku.compile.Schema.Form;
import kalku.protocol.Reply;
import kalku.protocol.Request;
import kalku.runner.Outcome.Test;

/** Gets a wekufe ready, by the switch or by compiling it, and divides its tests into batches. */
public final class Caster {
    private record Known(Suite suite, Test test) {}

    private final List<Module> modules;
    private final Plan plan;
    private final Jvms jvms;
    private final Overlay overlay;
    private final List<Suite> suites;
    private final Map<String, Known> known = new HashMap<>();

    /** The baseline must have run. */
    public Caster(Workspace workspace, List<Module> modules, Plan plan, Jvms jvms, Javac javac, BuildTool buildTool)
            throws IOException {
        this.modules = modules;
        this.plan = plan;
        this.jvms = jvms;
        overlay = new Overlay(jvms.overlay(), new Patcher(workspace, modules, javac, buildTool));
        suites = Baseline.load(workspace);
        suites.forEach(suite ->
                suite.tests().forEach(test -> known.put(suite.fullId(test.id()), new Known(suite, test))));
    }

    public Reply.Cast cast(Request.Cast request, CastControl control) throws IOException, InterruptedException {
        int key = request.site().key();
        Plan.Target target = plan.targets().get(key);
        boolean slowPath = target.form() != Form.SWITCHED;
        if (slowPath && !request.control()) {
            Optional<String> complaint = overlay.show(target.site());
            if (complaint.isPresent()) {
                return Reply.Cast.compileError(complaint.get());
            }
        } else {
            overlay.hide();
        }
        // A constant's probes miss the copies of its value, and a control has nothing to settle.
        boolean canSettle = !request.control()
                && !request.inOrder()
                && target.site().constant() == null
                && suites.stream().noneMatch(suite -> suite.reachedByAll().get(key));
        Trial.Mutant mutant = new Trial.Mutant(request.control() || slowPath ? 0 : key, overlay.classes(), slowPath);
        return new Trial(jvms, control, plan, mutant).run(batches(request), canSettle);
    }

    private Module module(String id) {
        return modules.stream()
                .filter(module -> module.id().equals(id))
                .findFirst()
                .orElseThrow();
    }

    /** A control is divided as its cast was, since a check after a class's tests depends on which of them ran. */
    private List<Batch> batches(Request.Cast request) {
        Map<Suite, List<Test>> bySuite = new LinkedHashMap<>();
        request.tests().stream().map(known::get).forEach(each -> bySuite.computeIfAbsent(
                        each.suite(), suite -> new ArrayList<>())
                .add(each.test()));
        List<Batch> batches = new ArrayList<>();
        bySuite.forEach((suite, tests) ->
                batches.addAll(Batch.of(module(suite.id()), suite, tests, request.inOrder(), !request.inOrder())));
        return batches;
    }
}
