package kalku.record;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import kalku.record.Value.Kind;

/** Flattens objects into facts that can be compared between class loaders: by the path to a value, its text. */
final class Facts {
    static final int MAX_FACTS = 300;
    private static final int MAX_DEPTH = 5;
    private static final int MAX_ITEMS = 60;
    private static final int MAX_TEXT = 200;
    /** Such fields differ between equal objects. */
    private static final Pattern BOOKKEEPING = Pattern.compile("(?i).*(cache|hash|modcount).*");
    /** The JDK's classes whose text is their value. */
    private static final Pattern TEXTUAL = Pattern.compile(
            "java\\.(time\\..*|lang\\.(String\\w+|Class)|net\\.URI|io\\.(File|StringWriter)"
                    + "|util\\.(UUID|Locale|Optional\\w+|concurrent\\.atomic\\.Atomic(Boolean|Integer|Long)))");

    private final Map<String, String> found = new LinkedHashMap<>();
    private final Map<String, Object> mocks = new LinkedHashMap<>();
    private final Set<Object> visited = Collections.newSetFromMap(new IdentityHashMap<>());

    static Facts of(String path, Object object) {
        Facts facts = new Facts();
        facts.add(path, object, 0);
        return facts;
    }

    Map<String, String> found() {
        return found;
    }

    /** The mocks that were met, by their paths. */
    Map<String, Object> mocks() {
        return mocks;
    }

    private void add(String path, Object object, int depth) {
        Value simple = Values.simple(object);
        if (found.size() >= MAX_FACTS) {
            return;
        } else if (simple != null) {
            found.put(path, shortened(simple));
        } else if (TEXTUAL.matcher(object.getClass().getName()).matches()) {
            found.put(path, shortened(Value.scalar(String.class.getName(), object)));
        } else if (Mocks.isMock(object)) {
            mocks.put(path, object);
        } else if (depth < MAX_DEPTH && visited.add(object)) {
            addParts(path, object, depth + 1);
            visited.remove(object);
        }
    }

    private void addParts(String path, Object object, int depth) {
        Kind kind = Values.kindOf(object);
        if (kind == Kind.OPAQUE || kind == Kind.NEW) {
            found.put(path, Values.opaque(object).source());
            for (Field field : object.getClass().isHidden() ? new Field[0] : Fields.ofInstance(object.getClass())) {
                if (isState(field)) {
                    add(path + "." + field.getName(), Fields.value(object, field), depth);
                }
            }
            return;
        }
        List<?> parts = Values.parts(object, MAX_ITEMS);
        int step = kind == Kind.MAP ? 2 : 1;
        if (parts.size() < MAX_ITEMS) {
            found.put(path + (kind == Kind.ARRAY ? ".length" : ".size()"), String.valueOf(parts.size() / step));
        }
        for (int i = 0; i < parts.size(); i += step) {
            // Sets and maps have no order that two runs must share.
            Value key = kind == Kind.SET || kind == Kind.MAP ? Values.of(parts.get(i)) : Value.scalar("int", i);
            if (key.isPlain()) {
                add(path + "[" + key.source() + "]", parts.get(i + step - 1), depth);
            }
        }
    }

    private static boolean isState(Field field) {
        return field.getDeclaringClass().getClassLoader() != null
                && !field.isSynthetic()
                && !Modifier.isTransient(field.getModifiers())
                && !BOOKKEEPING.matcher(field.getName()).matches();
    }

    private static String shortened(Value value) {
        String text = value.source();
        return text.length() <= MAX_TEXT
                ? text
                : "<" + value.text().length() + " characters with the hash " + text.hashCode() + ">";
    }
}
