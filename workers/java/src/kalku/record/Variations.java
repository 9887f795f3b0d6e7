package kalku.record;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import kalku.probe.Switch;

/** The throwaway JVM that tries varied arguments, with the wekufe and without. It runs sealed. */
public final class Variations {
    /**
     * What comes on standard input. Each difference goes to standard output, a simpler one after the last.
     *
     * @param original the class path without the wekufe
     */
    public record Task(
            List<String> original, List<String> changed, List<Call> seeds, List<Value> constants, long millis)
            implements Serializable {}

    private static final int MAX_TRIES = 2000;
    private static final int MAX_STEPS = 200_000;
    /** The original does not mean to throw these, so the input that draws one is not a valid one. */
    private static final Pattern ACCIDENT = Pattern.compile(".*(Error|Halt|(NullPointer|OutOfBounds"
            + "|Arithmetic|ClassCast|NegativeArraySize|UnsupportedOperation)Exception)");

    private final Task task;
    private final Neighbours neighbours;
    private final ObjectOutputStream out;
    private final long deadline;
    private final ClassLoader original;
    private final ClassLoader changed;

    private Variations(Task task, ObjectOutputStream out) throws IOException {
        this.task = task;
        this.out = out;
        Set<Value> hints = new LinkedHashSet<>(task.constants());
        task.seeds().forEach(seed -> seed.input().arguments().forEach(argument -> addHints(argument, hints)));
        neighbours = new Neighbours(List.copyOf(hints));
        original = loader(task.original());
        changed = loader(task.changed());
        deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(task.millis());
    }

    public static void main(String[] args) throws IOException, ClassNotFoundException {
        ObjectOutputStream out = new ObjectOutputStream(System.out);
        out.flush();
        System.setOut(System.err);
        new Variations((Task) new ObjectInputStream(System.in).readObject(), out).search();
        Runtime.getRuntime().halt(0);
    }

    private static void addHints(Value value, Set<Value> hints) {
        if (value.kind() == Value.Kind.SCALAR || value.kind() == Value.Kind.ENUM) {
            hints.add(value);
        }
        value.items().forEach(item -> addHints(item, hints));
    }

    private static ClassLoader loader(List<String> classPath) throws IOException {
        List<URL> urls = new ArrayList<>();
        for (String entry : classPath) {
            urls.add(Path.of(entry).toUri().toURL());
        }
        return new URLClassLoader(urls.toArray(URL[]::new));
    }

    /** First every input that is one change from a test's, and then some that are two. */
    private void search() throws IOException {
        List<Map.Entry<Call.Input, String>> near = new ArrayList<>();
        for (Call seed : task.seeds()) {
            neighbours.of(seed.input()).forEach(input -> near.add(Map.entry(input, seed.test())));
        }
        Random random = new Random(1);
        for (int i = 0; i < MAX_TRIES && !near.isEmpty() && System.nanoTime() - deadline < 0; i++) {
            Map.Entry<Call.Input, String> next = near.get(i < near.size() ? i : random.nextInt(near.size()));
            List<Call.Input> inputs = i < near.size() ? List.of(next.getKey()) : neighbours.of(next.getKey());
            if (!inputs.isEmpty() && reports(inputs.get(random.nextInt(inputs.size())), next.getValue())) {
                return;
            }
        }
    }

    /** If the input shows a difference, reports it and then those of shorter inputs. */
    private boolean reports(Call.Input input, String test) throws IOException {
        // Earlier inputs may have left static state, so a difference must show again in new class loaders.
        Optional<Difference> found = compare(input, test, original, changed).isEmpty()
                ? Optional.empty()
                : compare(input, test, loader(task.original()), loader(task.changed()));
        if (found.isEmpty()) {
            return false;
        }
        out.writeObject(found.get());
        out.flush();
        List<Call.Input> shorter = new ArrayList<>(neighbours.of(input));
        shorter.removeIf(other -> other.source().length() >= input.source().length());
        shorter.sort(Comparator.comparing(other -> other.source().length()));
        for (Call.Input other : shorter) {
            if (System.nanoTime() - deadline > 0 || reports(other, test)) {
                break;
            }
        }
        return true;
    }

    private static Optional<Difference> compare(Call.Input input, String test, ClassLoader plain, ClassLoader other) {
        Call first = call(input, test, plain);
        if (first == null || first.thrown() != null && ACCIDENT.matcher(first.thrown()).matches()) {
            return Optional.empty();
        }
        Call second = call(input, test, other);
        if (second == null || Difference.of(first, first, second).isEmpty()) {
            return Optional.empty();
        }
        return Optional.ofNullable(call(input, test, plain)).flatMap(again -> Difference.of(first, again, second));
    }

    /** Null if the call cannot be made, does not end, or does not run the site's method. */
    private static Call call(Call.Input input, String test, ClassLoader loader) {
        Calls.drain();
        Switch.restart(MAX_STEPS);
        try {
            Class<?> owner = loader.loadClass(input.owner());
            Class<?>[] types = MethodType.fromMethodDescriptorString(input.descriptor(), loader).parameterArray();
            Object receiver = input.receiver() == null ? null : Values.build(input.receiver(), loader);
            Object[] arguments = new Object[types.length];
            for (int i = 0; i < arguments.length; i++) {
                arguments[i] = Values.build(input.arguments().get(i), loader);
            }
            Executable code = input.isConstructor()
                    ? owner.getDeclaredConstructor(types)
                    : owner.getDeclaredMethod(input.method(), types);
            invoke(code, receiver, arguments);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            return null;
        }
        Calls.creditTo(test);
        List<Call> calls = Calls.drain();
        Call last = calls.isEmpty() ? null : calls.get(calls.size() - 1);
        if (last == null || Switch.looped() || !last.input().descriptor().equals(input.descriptor())) {
            return null;
        }
        boolean isOwn = last.outermost() && last.input().method().equals(input.method());
        return isOwn ? new Call(input, last.before(), last.result(), last.thrown(), last.after(), true, test) : null;
    }

    private static void invoke(Executable code, Object receiver, Object[] given) throws ReflectiveOperationException {
        code.setAccessible(true);
        try {
            if (code instanceof Method method) {
                method.invoke(receiver, given);
            } else {
                ((Constructor<?>) code).newInstance(given);
            }
        } catch (InvocationTargetException e) {
            // It has been recorded as the call's outcome.
        }
    }
}
