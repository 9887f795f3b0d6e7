package kalku.witness;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import kalku.build.Folders;
import kalku.build.Module;
import kalku.build.Workspace;
import kalku.cast.CastControl;
import kalku.cast.Caster;
import kalku.compile.Patcher;
import kalku.protocol.Reply;
import kalku.protocol.Request;
import kalku.record.Call;
import kalku.record.Difference;
import kalku.record.Value;
import kalku.record.Variations;
import kalku.sites.Recording;
import kalku.sites.Site;

/** Answers the request witness: first from the calls that the tests make, and then from varied arguments. */
public record Search(Workspace workspace, List<Module> modules, Patcher patcher, Caster caster, Path relay) {
    private static final int MAX_TESTS = 50;
    private static final int MAX_SEEDS = 8;
    /** The tests run up to three times, and varied arguments need a share too. */
    private static final int TIME_SHARES = 4;

    /** The tests are those of the request, as the baseline gave them. */
    public Reply.Witness find(Site site, List<Reply.Test> tests, Request.Witness request, CastControl control)
            throws IOException, InterruptedException {
        Path original = workspace.scratch().resolve("witness-original");
        Path changed = workspace.scratch().resolve("witness-changed");
        Folders.empty(original);
        Folders.empty(changed);
        if (patcher.compileRecording(site, false, original).isPresent()
                || patcher.compileRecording(site, true, changed).isPresent()) {
            return new Reply.Witness(false, null, null);
        }
        List<String> ids = firstWithin(tests, request.ms() / TIME_SHARES);
        Caster.Recorded first = caster.record(ids, original, control);
        if (first.calls().isEmpty() || control.isAborted()) {
            return new Reply.Witness(false, null, null);
        }
        List<Call> withWekufe = caster.record(ids, changed, control).calls();
        Optional<Difference> found = Difference.best(first.calls(), first.calls(), withWekufe);
        if (found.isPresent() && !control.isAborted()) {
            found = Difference.best(first.calls(), caster.record(ids, original, control).calls(), withWekufe);
        }
        if (control.isAborted()) {
            return new Reply.Witness(false, null, null);
        }
        Module owner = Module.owner(modules, workspace.tree().resolve(site.file()));
        String from = found.isPresent() ? "tests" : "varied";
        List<Call> seeds = seeds(first.calls());
        if (found.isEmpty() && request.sealed() != null && !first.hasEffects() && !seeds.isEmpty()) {
            List<Value> constants = Recording.constants(patcher.parse(site), site.declaration()).stream()
                    .map(value -> Value.scalar(value instanceof Number ? "long" : String.class.getName(), value))
                    .toList();
            long millis = (long) request.ms() / 2;
            Variations.Task task = new Variations.Task(
                    classPath(original, owner), classPath(changed, owner), seeds, constants, millis);
            control.pauseDeadline();
            found = new SealedJvm(workspace, relay, request.sealed().command()).run(task);
        }
        return found.map(difference -> new Reply.Witness(
                        true,
                        new Reply.Found(
                                difference.call().input().source(),
                                difference.original(),
                                difference.changed(),
                                from,
                                difference.call().test()),
                        OfferedTest.of(workspace, owner, site, difference)))
                .orElse(new Reply.Witness(true, null, null));
    }

    private static List<String> firstWithin(List<Reply.Test> tests, double millis) {
        List<String> ids = new ArrayList<>();
        double left = millis;
        for (Reply.Test test : tests) {
            if (!test.data().plain() && ids.size() < MAX_TESTS && (ids.isEmpty() || test.ms() <= left)) {
                ids.add(test.id());
                left -= test.ms();
            }
        }
        return ids;
    }

    private static List<Call> seeds(List<Call> calls) {
        Set<Call.Input> seen = new HashSet<>();
        return calls.stream()
                .filter(call -> call.input().isWritable() && seen.add(call.input()))
                .sorted(Comparator.comparing(call -> !call.outermost()))
                .limit(MAX_SEEDS)
                .toList();
    }

    /** The build's own classes stand in for the mutant schemata, whose probes would write to a file. */
    private static List<String> classPath(Path recording, Module owner) {
        return Stream.of(List.of(recording, owner.main().classes()), owner.tests().classPath())
                .flatMap(List::stream)
                .map(Path::toString)
                .toList();
    }
}
