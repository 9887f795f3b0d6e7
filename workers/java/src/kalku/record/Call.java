package kalku.record;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * One recorded call.
 *
 * @param before the {@link Facts} of its receiver and arguments, under their names
 * @param result null for a method that threw or has no result
 * @param thrown the name of the exception's class, or null
 * @param after the facts of its outcome. Their paths start with {@code gives}, {@code changes} or {@code calls}.
 * @param outermost whether no other method of its file had called it
 */
public record Call(
        Input input,
        Map<String, String> before,
        Value result,
        String thrown,
        Map<String, String> after,
        boolean outermost,
        String test)
        implements Serializable {
    /**
     * What is called, and with what.
     *
     * @param owner the binary name of the method's class
     * @param receiver null for a static method or a constructor
     */
    public record Input(
            String owner, String method, String descriptor, boolean isPrivate, Value receiver, List<Value> arguments)
            implements Serializable {
        public boolean isConstructor() {
            return method.equals("<init>");
        }

        /** Whether a test in the same package could make the call. */
        public boolean isWritable() {
            return !isPrivate
                    && (receiver == null || receiver.isPlain())
                    && arguments.stream().allMatch(Value::isPlain);
        }

        public String source() {
            return source(name -> name.substring(name.lastIndexOf('.') + 1));
        }

        public String source(UnaryOperator<String> names) {
            String type = names.apply(owner).replace('$', '.');
            String target = receiver == null ? type : receiver.source(names);
            String start = isConstructor() ? "new " + type : target + "." + method;
            return arguments.stream()
                    .map(each -> each.source(names))
                    .collect(Collectors.joining(", ", start + "(", ")"));
        }

        Input with(Value otherReceiver, List<Value> otherArguments) {
            return new Input(owner, method, descriptor, isPrivate, otherReceiver, List.copyOf(otherArguments));
        }
    }

    Call madeBy(String name) {
        return new Call(input, before, result, thrown, after, outermost, name);
    }
}
