package kalku.runner;

import kalku.record.Fields;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.Charset;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/** Hashes a graph of objects by content, so that equal state in two JVMs or class loaders hashes alike. */
final class Fingerprint {
    private static final int MAX_VALUES = 20_000;
    private static final Set<Class<?>> PLAIN_VALUES = Set.of(
            String.class,
            Boolean.class,
            Character.class,
            Byte.class,
            Short.class,
            Integer.class,
            Long.class,
            Float.class,
            Double.class,
            BigInteger.class,
            BigDecimal.class,
            Locale.class);
    /** Hashed by their entries in any order, since their layout follows hash codes that may differ between runs. */
    private static final Set<Class<?>> HASH_TABLES = Set.of(
            HashMap.class,
            ConcurrentHashMap.class,
            IdentityHashMap.class,
            Map.of().getClass());

    private static final Set<Class<?>> HASH_SETS =
            Set.of(HashSet.class, Set.of().getClass());

    private final Set<Object> visited = Collections.newSetFromMap(new IdentityHashMap<>());
    private int values;
    private boolean immutable = true;

    /** Whether nothing hashed so far can change. */
    boolean isImmutable() {
        return immutable;
    }

    /** @throws IllegalStateException when the graph cannot be hashed, or is too large to hash after every test */
    long of(Object owner, Field[] fields) {
        long hash = 1;
        for (Field field : fields) {
            immutable &= Modifier.isFinal(field.getModifiers());
            hash = mix(hash, of(Fields.read(owner, field)));
        }
        return hash;
    }

    private long of(Object value) {
        if (++values > MAX_VALUES) {
            throw new IllegalStateException("too much state");
        }
        if (value instanceof ThreadLocal || value instanceof ClassValue) {
            throw new IllegalStateException("its values are kept elsewhere");
        }
        if (value == null) {
            return 0;
        }
        String text = asText(value);
        if (text != null) {
            return text.chars().asLongStream().reduce(2, Fingerprint::mix);
        }
        long identity = value instanceof Enum<?> constant
                ? constant.ordinal()
                : nameOf(value.getClass()).hashCode();
        return visited.add(value) ? mix(identity, contents(value)) : identity;
    }

    private long contents(Object value) {
        Class<?> type = value.getClass();
        long hash = 1;
        if (type.isArray()) {
            int length = Array.getLength(value);
            immutable &= length == 0;
            for (int i = 0; i < length; i++) {
                hash = mix(hash, of(Array.get(value, i)));
            }
        } else if (HASH_TABLES.contains(type)) {
            immutable = false;
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                hash += mix(mix(1, of(entry.getKey())), of(entry.getValue()));
            }
        } else if (HASH_SETS.contains(type)) {
            immutable = false;
            for (Object element : (Set<?>) value) {
                hash += mix(1, of(element));
            }
        } else {
            hash = of(value, Fields.ofInstance(type));
        }
        return hash;
    }

    /** The text that stands for a value of the JDK's, or null for an object that must be walked. */
    private static String asText(Object value) {
        Class<?> type = value.getClass();
        if (PLAIN_VALUES.contains(type)
                || value instanceof Charset
                || value instanceof Member && type.getClassLoader() == null) {
            return value.toString();
        }
        if (value instanceof Class<?> named) {
            return nameOf(named);
        }
        if (value instanceof Pattern pattern) {
            return pattern.flags() + pattern.pattern();
        }
        if (value instanceof java.util.logging.Logger logger) {
            return String.valueOf(logger.getName());
        }
        return value instanceof FreshLoader ? "" : null;
    }

    /** The name of a lambda's class ends in a counter and an address. */
    private static String nameOf(Class<?> type) {
        return type.isHidden() ? type.getNestHost().getName() : type.getName();
    }

    private static long mix(long hash, long value) {
        long mixed = (hash ^ value) * 0x9E3779B97F4A7C15L + hash;
        return mixed ^ mixed >>> 29;
    }
}
