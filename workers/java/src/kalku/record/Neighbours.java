package kalku.record;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The inputs that are one small change away from another.
 *
 * @param hints the constants near the site, and the values that the tests use
 */
record Neighbours(List<Value> hints) {
    private static final String TEXT = "java.lang.String";
    private static final Pattern NUMBER = Pattern.compile("-?\\d+(\\.\\d+)?");
    /** The longest string or list that is made to meet a limit on length. */
    private static final int MAX_LENGTH = 64;

    List<Call.Input> of(Call.Input input) {
        List<Call.Input> inputs = new ArrayList<>();
        withOneChanged(input.arguments()).forEach(arguments -> inputs.add(input.with(input.receiver(), arguments)));
        if (input.receiver() != null) {
            of(input.receiver()).forEach(receiver -> inputs.add(input.with(receiver, input.arguments())));
        }
        return inputs;
    }

    private List<List<Value>> withOneChanged(List<Value> values) {
        List<List<Value>> lists = new ArrayList<>();
        for (int i = 0; i < values.size(); i++) {
            for (Value other : of(values.get(i))) {
                List<Value> changed = new ArrayList<>(values);
                changed.set(i, other);
                lists.add(changed);
            }
        }
        return lists;
    }

    private List<Value> of(Value value) {
        Stream<Value> inside = withOneChanged(value.items()).stream().map(value::with);
        Stream<Value> others =
                switch (value.kind()) {
                    case SCALAR -> scalars(value).map(text -> Value.scalar(value.type(), text));
                    case ENUM -> hints.stream().filter(hint -> hint.type().equals(value.type()));
                    case ARRAY, LIST, SET -> resized(value.items()).map(value::with);
                    case MAP, OPTIONAL -> Stream.of(value.with(List.of()));
                    default -> Stream.empty();
                };
        return Stream.concat(others, inside)
                .filter(other -> !other.equals(value))
                .distinct()
                .toList();
    }

    private Stream<String> scalars(Value value) {
        String text = value.text();
        return switch (value.type()) {
            case "boolean" -> Stream.of("true", "false");
            case "char" -> Stream.concat(texts(), Stream.of(text))
                    .filter(hint -> !hint.isEmpty())
                    .flatMap(hint -> Stream.of(0, -1, 1).map(step -> String.valueOf((char) (hint.charAt(0) + step))));
            case TEXT -> strings(text);
            default -> numbers(text).map(number -> asType(number, value.type())).filter(Objects::nonNull);
        };
    }

    private Stream<String> strings(String text) {
        int last = Math.max(0, text.length() - 1);
        Stream<String> edits = Stream.of(
                "",
                text.substring(0, last),
                text.substring(Math.min(1, text.length())),
                text.substring(0, text.length() / 2),
                text + " ",
                " " + text,
                text.toUpperCase(Locale.ROOT),
                text.toLowerCase(Locale.ROOT));
        Stream<String> joined = texts().flatMap(hint -> Stream.of(hint, hint + text, text + hint));
        Stream<String> sized = lengths().map(length -> (text + "a").repeat(length).substring(0, length));
        return Stream.of(edits, joined, sized).flatMap(each -> each);
    }

    private Stream<List<Value>> resized(List<Value> items) {
        if (items.isEmpty()) {
            return Stream.empty();
        }
        List<Value> reversed = new ArrayList<>(items);
        Collections.reverse(reversed);
        Stream<List<Value>> sized = lengths()
                .map(length -> IntStream.range(0, length)
                        .mapToObj(i -> items.get(i % items.size()))
                        .toList());
        return Stream.concat(Stream.of(items.subList(1, items.size()), reversed), sized);
    }

    private Stream<String> texts() {
        return hints.stream()
                .filter(hint -> hint.type().equals(TEXT) || hint.type().equals("char"))
                .map(Value::text);
    }

    private Stream<BigDecimal> numbers(String own) {
        return Stream.concat(hints.stream().map(Value::text), Stream.of("0", own))
                .filter(text -> NUMBER.matcher(text).matches())
                .map(BigDecimal::new)
                .flatMap(number -> Stream.of(number, number.add(BigDecimal.ONE), number.subtract(BigDecimal.ONE)));
    }

    private Stream<Integer> lengths() {
        return numbers("1")
                .filter(number -> number.signum() >= 0 && number.doubleValue() <= MAX_LENGTH)
                .map(BigDecimal::intValue)
                .distinct();
    }

    /** Null if the type has no such number. */
    private static String asType(BigDecimal number, String type) {
        try {
            return switch (type) {
                case "byte" -> String.valueOf(number.byteValueExact());
                case "short" -> String.valueOf(number.shortValueExact());
                case "int" -> String.valueOf(number.intValueExact());
                case "long", "java.math.BigInteger" -> String.valueOf(number.longValueExact());
                case "float" -> String.valueOf(number.floatValue());
                case "double" -> String.valueOf(number.doubleValue());
                default -> number.toString();
            };
        } catch (ArithmeticException e) {
            return null;
        }
    }
}
