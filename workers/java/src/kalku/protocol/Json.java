package kalku.protocol;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * JSON text to and from maps, lists, strings, longs, doubles, booleans and null. The JDK has no reader for it,
 * and the worker may use no library. The text comes from kalku, so it is not checked for every mistake.
 */
final class Json {
    private final String text;
    private int at;

    private Json(String text) {
        this.text = text;
    }

    static Object read(String text) {
        try {
            return new Json(text).value();
        } catch (IndexOutOfBoundsException | NumberFormatException e) {
            throw new IllegalArgumentException("not JSON: " + text.substring(0, Math.min(text.length(), 200)), e);
        }
    }

    private Object value() {
        if (take('{')) {
            Map<Object, Object> object = new HashMap<>();
            while (!take('}')) {
                Object key = value();
                take(':');
                object.put(key, value());
                take(',');
            }
            return object;
        }
        if (take('[')) {
            List<Object> array = new ArrayList<>();
            while (!take(']')) {
                array.add(value());
                take(',');
            }
            return array;
        }
        return take('"') ? string() : word();
    }

    private boolean take(char expected) {
        while (Character.isWhitespace(text.charAt(at))) {
            at++;
        }
        boolean found = text.charAt(at) == expected;
        at += found ? 1 : 0;
        return found;
    }

    private String string() {
        StringBuilder string = new StringBuilder();
        for (char next = text.charAt(at++); next != '"'; next = text.charAt(at++)) {
            if (next != '\\') {
                string.append(next);
            } else if (text.charAt(at) == 'u') {
                string.append((char) Integer.parseInt(text, at + 1, at + 5, 16));
                at += 5;
            } else {
                string.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(at++))));
            }
        }
        return string.toString();
    }

    private Object word() {
        int start = at;
        while (at < text.length() && ",]} \t\r\n".indexOf(text.charAt(at)) < 0) {
            at++;
        }
        String word = text.substring(start, at);
        return switch (word) {
            case "null" -> null;
            case "true", "false" -> Boolean.valueOf(word);
            default -> number(word);
        };
    }

    /** A double would round the larger whole numbers. */
    private static Number number(String word) {
        try {
            return Long.valueOf(word);
        } catch (NumberFormatException e) {
            return Double.valueOf(word);
        }
    }

    /** The result is ASCII. */
    static String write(Object value) {
        if (value instanceof Map<?, ?> object) {
            return object.entrySet().stream()
                    .map(entry -> write(entry.getKey()) + ":" + write(entry.getValue()))
                    .collect(Collectors.joining(",", "{", "}"));
        }
        if (value instanceof Collection<?> array) {
            return array.stream().map(Json::write).collect(Collectors.joining(",", "[", "]"));
        }
        if (!(value instanceof String string)) {
            return String.valueOf(value);
        }
        StringBuilder quoted = new StringBuilder("\"");
        for (char each : string.toCharArray()) {
            if (each < ' ' || each > '~' || each == '"' || each == '\\') {
                quoted.append("\\u").append(Integer.toHexString(0x10000 | each), 1, 5);
            } else {
                quoted.append(each);
            }
        }
        return quoted.append('"').toString();
    }
}
