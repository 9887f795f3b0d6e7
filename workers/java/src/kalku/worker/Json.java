package kalku.worker;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** JSON as maps, lists, strings, doubles and booleans. The JDK has no reader for it, and the worker no libraries. */
final class Json {
    private final String text;
    private int at;

    private Json(String text) {
        this.text = text;
    }

    static Map<?, ?> read(String line) {
        return (Map<?, ?>) new Json(line).value();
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
        while (",]} ".indexOf(text.charAt(at)) < 0) {
            at++;
        }
        String word = text.substring(start, at);
        return switch (word) {
            case "null" -> null;
            case "true", "false" -> Boolean.valueOf(word);
            default -> Double.valueOf(word);
        };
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
