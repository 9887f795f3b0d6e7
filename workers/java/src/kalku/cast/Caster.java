package kalku.cast;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import kalku.build.Folders;
import kalku.build.Module;
import kalku.build.Workspace;
import kalku.compile.Javac;
import kalku.compile.Patcher;
import kalku.compile.Schema.Form;
import kalku.runner.Outcome.Test;

/** Gets a wekufe ready, by the switch or by compiling it, and divides its tests into batches. */
public final class Caster {
    /** A cast as kalku asks for it. */
    public record Request(int key, List<String> tests, boolean inOrder, boolean control) {}

    private record Known(Suite suite, Test test) {}

    private final Workspace workspace;
    private final List<Module> modules;
    private final Plan plan;
    private final Jvms jvms;
    private final Patcher patcher;
    private final List<Suite> suites;
    private final Map<String, Known> known = new HashMap<>();
    /** The key whose classes are in the overlay, or 0. */
    private int overlaid;

    /** The baseline must have run. */
    public Caster(Workspace workspace, List<Module> modules, Plan plan, Jvms jvms, Javac javac) throws IOException {
        this.workspace = workspace;
        this.modules = modules;
        this.plan = plan;
        this.jvms = jvms;
        patcher = new Patcher(javac, workspace.tree(), workspace.classes());
        suites = Baseline.load(workspace);
        suites.forEach(suite ->
                suite.tests().forEach(test -> known.put(suite.fullId(test.id()), new Known(suite, test))));
    }

    public Map<String, Object> cast(Request request, Progress progress) throws IOException {
        Plan.Target target = plan.targets().get(request.key());
        boolean slow = target.form() != Form.SWITCHED;
        int wanted = slow && !request.control() ? request.key() : 0;
        if (overlaid != wanted) {
            Folders.empty(jvms.overlay());
            overlaid = wanted;
            List<Javac.Problem> problems =
                    wanted == 0 ? List.of() : patcher.compile(target.site(), seeing(target), jvms.overlay());
            if (!problems.isEmpty()) {
                overlaid = -1;
                return Map.of(
                        "status",
                        "compile_error",
                        "message",
                        Javac.describe(problems, workspace.tree()),
                        "slow_path",
                        true);
            }
        }
        Set<String> patched = wanted == 0 ? Set.of() : Set.copyOf(Folders.classNames(jvms.overlay()));
        Trial trial = new Trial(jvms, progress, request.control() || slow ? 0 : request.key(), patched);
        // A constant's probes miss the copies of its value, and a control has nothing to settle.
        boolean canSettle = !request.control()
                && !request.inOrder()
                && target.site().constant() == null
                && suites.stream().noneMatch(suite -> suite.reachedByAll().get(request.key()));
        Map<String, Object> reply = trial.run(batches(request), canSettle);
        reply.put("slow_path", slow);
        if (!slow && plan.bodies() > 0) {
            trial.keysThatRan().ifPresent(keys -> reply.put("entered", plan.entered(keys)));
        }
        return reply;
    }

    /** The site's module, and then those that depend on it. */
    private List<Module> seeing(Plan.Target target) {
        Module owner = module(target.module());
        List<Module> seeing = new ArrayList<>(List.of(owner));
        modules.stream().filter(module -> module != owner && module.sees(owner)).forEach(seeing::add);
        return seeing;
    }

    private Module module(String id) {
        return modules.stream()
                .filter(module -> module.id().equals(id))
                .findFirst()
                .orElseThrow();
    }

    private List<Batch> batches(Request request) {
        List<Known> asked = request.tests().stream().map(known::get).toList();
        Map<Suite, List<Test>> bySuite = new LinkedHashMap<>();
        asked.forEach(each -> bySuite.computeIfAbsent(each.suite(), suite -> new ArrayList<>())
                .add(each.test()));
        List<Batch> batches = new ArrayList<>();
        boolean staged = !request.inOrder() && !request.control();
        bySuite.forEach((suite, tests) ->
                batches.addAll(Batch.of(module(suite.id()), suite, tests, request.inOrder(), staged)));
        return batches;
    }
}
