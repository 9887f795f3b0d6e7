package kalku.record;

import java.lang.StackWalker.StackFrame;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * What the methods of a file call while a witness is sought. It records the calls of the site's method, and the
 * outermost calls that led to them.
 */
public final class Calls {
    private static final int MAX_LOOKS = 3000;
    private static final StackWalker STACK = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    /** A call that has not ended. */
    private static final class Open {
        Open caller;
        boolean ranSite;
        Call.Input input;
        final Map<String, Object> objects = new LinkedHashMap<>();
        final Map<String, String> before = new HashMap<>();
        final Map<String, Object> mocks = new LinkedHashMap<>();
        final Map<String, Integer> askedBefore = new HashMap<>();
    }

    /** How an object was made, and its facts at that time. */
    private record Origin(Value made, Map<String, String> facts) {}

    private static final ThreadLocal<Open> CURRENT = new ThreadLocal<>();
    private static final List<Call> UNCREDITED = new ArrayList<>();
    private static final List<Call> CREDITED = new ArrayList<>();
    private static final Map<Object, Origin> ORIGINS = new IdentityHashMap<>();
    private static int looks;
    /** Set while looking at objects, whose own methods must not be recorded then. */
    private static boolean looking;

    private Calls() {}

    /** The names are those of the arguments, with commas between. The result goes to {@link #exit}. */
    public static synchronized Object enter(
            boolean holdsSite, boolean isPrivate, Object receiver, String names, Object[] arguments) {
        Open call = new Open();
        call.caller = CURRENT.get();
        call.ranSite = holdsSite;
        CURRENT.set(call);
        if ((holdsSite || call.caller == null) && !looking && ++looks <= MAX_LOOKS) {
            StackFrame frame = STACK.walk(frames -> frames.skip(1).findFirst()).orElseThrow();
            look(() -> begin(call, frame, isPrivate, receiver, names.split(","), arguments));
        }
        return call;
    }

    public static synchronized void exit(Object entered, Object result, Throwable thrown) {
        Open call = (Open) entered;
        CURRENT.set(call.caller);
        if (call.caller != null) {
            call.caller.ranSite |= call.ranSite;
        }
        if (call.input != null) {
            look(() -> end(call, result, thrown));
        }
    }

    /** Names the test that made the calls since the last one. */
    public static synchronized void creditTo(String test) {
        UNCREDITED.forEach(call -> CREDITED.add(call.madeBy(test)));
        UNCREDITED.clear();
    }

    /** Returns the calls that were credited to tests, and starts afresh. */
    public static synchronized List<Call> drain() {
        List<Call> calls = List.copyOf(CREDITED);
        CREDITED.clear();
        UNCREDITED.clear();
        ORIGINS.clear();
        looks = 0;
        return calls;
    }

    private static void look(Runnable action) {
        looking = true;
        try {
            action.run();
        } catch (RuntimeException | LinkageError e) {
            // Another thread is changing the object, or one of its fields has a type that is not on the class path.
        } finally {
            looking = false;
        }
    }

    private static void begin(
            Open call, StackFrame frame, boolean isPrivate, Object receiver, String[] names, Object[] given) {
        boolean constructs = frame.getMethodName().equals("<init>");
        for (int i = 0; i < given.length; i++) {
            call.objects.put(names[i], given[i]);
        }
        call.objects.put("this", receiver);
        call.objects.forEach((name, object) -> {
            Facts facts = Facts.of(name, constructs && object == receiver ? null : object);
            call.before.putAll(facts.found());
            call.mocks.putAll(facts.mocks());
        });
        call.mocks.forEach((path, mock) -> call.askedBefore.put(path, Mocks.invocations(mock).size()));
        call.input = new Call.Input(
                frame.getClassName(),
                frame.getMethodName(),
                frame.getDescriptor(),
                isPrivate,
                receiver == null || constructs ? null : valueOf(receiver),
                Arrays.stream(given).map(Calls::valueOf).toList());
    }

    /** An object that is as its constructor left it can be written as that constructor's call. */
    private static Value valueOf(Object object) {
        Value value = Values.of(object);
        if (value.kind() != Value.Kind.OPAQUE) {
            return value;
        }
        Origin origin = ORIGINS.get(object);
        if (origin != null && origin.facts().equals(Facts.of("this", object).found())) {
            return origin.made();
        }
        Class<?> type = object.getClass();
        boolean isBare = value.type().equals(type.getName())
                && Fields.ofInstance(type).length == 0
                && !Mocks.isMock(object)
                && Arrays.stream(type.getDeclaredConstructors())
                        .anyMatch(made -> made.getParameterCount() == 0 && !Modifier.isPrivate(made.getModifiers()));
        return isBare ? new Value(Value.Kind.NEW, type.getName(), "", List.of()) : value;
    }

    private static void end(Open call, Object result, Throwable thrown) {
        Call.Input input = call.input;
        Object receiver = call.objects.get("this");
        if (input.isConstructor() && input.isWritable() && receiver.getClass().getName().equals(input.owner())) {
            Value made = new Value(Value.Kind.NEW, input.owner(), "", input.arguments());
            ORIGINS.put(receiver, new Origin(made, Facts.of("this", receiver).found()));
        }
        if (!call.ranSite) {
            return;
        }
        boolean hasResult = thrown == null && !input.descriptor().endsWith("V");
        Map<String, String> after = new LinkedHashMap<>();
        if (hasResult || thrown == null && input.isConstructor()) {
            after.putAll(Facts.of("gives ", hasResult ? result : receiver).found());
        }
        // A method with a result may fill a cache in its object, which is no part of its outcome.
        call.objects.forEach((name, object) -> {
            if (object != receiver || !hasResult && !input.isConstructor()) {
                after.putAll(Facts.of("changes " + name, object).found());
            }
        });
        addAsked(call, after);
        UNCREDITED.add(new Call(
                input,
                call.before,
                hasResult ? Values.of(result) : null,
                thrown == null ? null : thrown.getClass().getName(),
                after,
                call.caller == null,
                ""));
    }

    private static void addAsked(Open call, Map<String, String> after) {
        List<String> asked = new ArrayList<>();
        Map<String, String> details = new LinkedHashMap<>();
        call.mocks.forEach((path, mock) -> Mocks.invocations(mock).stream()
                .skip(call.askedBefore.get(path))
                .forEach(each -> {
                    String name = path.replaceFirst("^this\\.", "") + "." + each.method();
                    asked.add(each.arguments().stream()
                            .map(argument -> Values.of(argument).source())
                            .collect(Collectors.joining(", ", name + "(", ")")));
                    for (int i = 0; i < each.arguments().size(); i++) {
                        String subject = "calls " + name + " with argument " + (i + 1);
                        Facts.of(subject, each.arguments().get(i)).found().forEach(details::putIfAbsent);
                    }
                }));
        after.put("calls", asked.isEmpty() ? "no mock" : String.join(" and ", asked));
        after.putAll(details);
    }
}
