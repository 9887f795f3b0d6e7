package kalku.record;

import java.io.Serializable;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * A value as plain data, which can be written as source text and made again in another class loader.
 *
 * @param type a class's binary name, or the name of a primitive type; for an array, that of its elements
 * @param items its elements, its constructor's arguments, or a map's keys and values in turn
 */
public record Value(Kind kind, String type, String text, List<Value> items) implements Serializable {
    public enum Kind {
        NULL,
        SCALAR,
        ENUM,
        ARRAY,
        LIST,
        SET,
        MAP,
        OPTIONAL,
        NEW,
        /** Only its type is known. */
        OPAQUE
    }

    public static final Value NULL = new Value(Kind.NULL, "", "", List.of());

    private static final String ESCAPED = "\b\t\n\f\r\"'\\";

    public static Value scalar(String type, Object value) {
        return new Value(Kind.SCALAR, type, value.toString(), List.of());
    }

    Value with(List<Value> otherItems) {
        return new Value(kind, type, text, List.copyOf(otherItems));
    }

    public boolean isPlain() {
        return kind != Kind.OPAQUE && items.stream().allMatch(Value::isPlain);
    }

    /** As a reader would write it, with no packages. */
    public String source() {
        return source(name -> name.substring(name.lastIndexOf('.') + 1));
    }

    /** The function gives the name to write for a class's binary name. */
    public String source(UnaryOperator<String> names) {
        UnaryOperator<String> name = binary -> names.apply(binary).replace('$', '.');
        String inner = items.stream().map(item -> item.source(names)).collect(Collectors.joining(", "));
        String list = name.apply("java.util.Arrays") + ".asList(" + inner + ")";
        return switch (kind) {
            case NULL -> "null";
            case SCALAR -> literal(name);
            case ENUM -> name.apply(type) + "." + text;
            case ARRAY -> "new " + name.apply(type) + "[] {" + inner + "}";
            case LIST -> list;
            case SET -> "new " + name.apply("java.util.HashSet") + "<>(" + list + ")";
            case MAP -> name.apply("java.util.Map") + ".of(" + inner + ")";
            case OPTIONAL -> name.apply("java.util.Optional") + (items.isEmpty() ? ".empty()" : ".of(" + inner + ")");
            case NEW -> "new " + name.apply(type) + "(" + inner + ")";
            case OPAQUE -> "<" + name.apply(type) + ">";
        };
    }

    private String literal(UnaryOperator<String> name) {
        return switch (type) {
            case "long" -> text + "L";
            case "byte", "short" -> "(" + type + ") " + text;
            case "float" -> Double.isFinite(Double.parseDouble(text)) ? text + "f" : "Float." + unbounded();
            case "double" -> Double.isFinite(Double.parseDouble(text)) ? text : "Double." + unbounded();
            case "char" -> quoted('\'');
            case "java.lang.String" -> quoted('"');
            case "java.math.BigDecimal", "java.math.BigInteger" -> "new " + name.apply(type) + "(" + quoted('"') + ")";
            default -> text;
        };
    }

    private String unbounded() {
        return text.equals("NaN") ? text : (text.startsWith("-") ? "NEGATIVE" : "POSITIVE") + "_INFINITY";
    }

    private String quoted(char quote) {
        StringBuilder quoted = new StringBuilder().append(quote);
        for (char each : text.toCharArray()) {
            boolean isOtherQuote = (each == '"' || each == '\'') && each != quote;
            int escape = isOtherQuote ? -1 : ESCAPED.indexOf(each);
            if (escape >= 0) {
                quoted.append('\\').append("btnfr\"'\\".charAt(escape));
            } else if (each < ' ' || each > '~') {
                quoted.append("\\u").append(Integer.toHexString(0x10000 | each), 1, 5);
            } else {
                quoted.append(each);
            }
        }
        return quoted.append(quote).toString();
    }
}
