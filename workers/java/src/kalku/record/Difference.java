package kalku.record;

import java.io.Serializable;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * A call whose outcome differs with the wekufe.
 *
 * @param call as it went without the wekufe
 * @param inResult whether what it returns or throws differs, which is all that an offered test checks
 */
public record Difference(Call call, String original, String changed, boolean inResult) implements Serializable {
    /** The clearest difference between runs of the same tests: two without the wekufe, and one with it. */
    public static Optional<Difference> best(List<Call> first, List<Call> again, List<Call> changed) {
        Map<List<Object>, Call> repeats = byPlace(again);
        Map<List<Object>, Call> counterparts = byPlace(changed);
        return byPlace(first).entrySet().stream()
                .filter(each -> repeats.containsKey(each.getKey()) && counterparts.containsKey(each.getKey()))
                .flatMap(each ->
                        of(each.getValue(), repeats.get(each.getKey()), counterparts.get(each.getKey())).stream())
                .min(Comparator.comparing((Difference found) -> !found.isTestable())
                        .thenComparing(found -> !found.call().outermost())
                        .thenComparing(found -> (found.call().input().source() + found.original()).length()));
    }

    /** Whether a test could make the call, and check the outcome that differs. */
    public boolean isTestable() {
        boolean canCheck = call.thrown() != null || call.result() != null && call.result().isPlain();
        return inResult && canCheck && call.input().isWritable();
    }

    /** A call is known by its test, its input, and how often that input came before. */
    private static Map<List<Object>, Call> byPlace(List<Call> calls) {
        Map<List<Object>, Integer> counts = new HashMap<>();
        Map<List<Object>, Call> places = new LinkedHashMap<>();
        for (Call call : calls) {
            List<Object> name = List.of(call.test(), call.input());
            places.put(List.of(name, counts.merge(name, 1, Integer::sum)), call);
        }
        return places;
    }

    /** Facts that differ between the two runs without the wekufe, such as times, count for nothing. */
    static Optional<Difference> of(Call first, Call again, Call changed) {
        if (!Objects.equals(first.thrown(), again.thrown())
                || firstChange(first.before(), again.before(), changed.before()).isPresent()) {
            return Optional.empty();
        }
        if (!Objects.equals(first.thrown(), changed.thrown())) {
            return Optional.of(new Difference(first, outcome(first), outcome(changed), true));
        }
        return firstChange(first.after(), again.after(), changed.after()).map(path -> {
            boolean inResult = path.startsWith("gives ");
            boolean showsWhole = inResult
                    && !outcome(first).equals(outcome(changed))
                    && Objects.equals(first.result(), again.result());
            return showsWhole
                    ? new Difference(first, outcome(first), outcome(changed), true)
                    : new Difference(first, fact(first, path), fact(changed, path), inResult);
        });
    }

    private static Optional<String> firstChange(
            Map<String, String> first, Map<String, String> again, Map<String, String> changed) {
        return first.keySet().stream()
                .filter(path -> first.get(path).equals(again.get(path)))
                .filter(path -> changed.containsKey(path)
                        ? !first.get(path).equals(changed.get(path))
                        : first.keySet().equals(again.keySet()) && first.size() < Facts.MAX_FACTS)
                .findFirst();
    }

    private static String outcome(Call call) {
        if (call.thrown() != null) {
            return "throws " + call.thrown().replaceFirst(".*[.$]", "");
        }
        return call.result() == null ? call.after().getOrDefault("gives ", "nothing") : call.result().source();
    }

    private static String fact(Call call, String path) {
        String value = call.after().getOrDefault(path, "nothing");
        if (path.startsWith("gives ")) {
            String part = path.replaceFirst("^gives \\.?", "");
            String type = call.after().getOrDefault("gives ", "<result>");
            return part.isEmpty() ? value : type.replaceFirst(">$", "") + " with " + part + " = " + value + ">";
        }
        if (path.startsWith("calls")) {
            return path + (path.equals("calls") ? " " : " = ") + value;
        }
        String subject = path.substring("changes ".length());
        return value.equals(call.before().get(subject)) ? "changes nothing in " + subject : path + " to " + value;
    }
}
