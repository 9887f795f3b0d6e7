package kalku.record;

import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kalku.record.Value.Kind;

/** Turns objects into {@link Value}s, and back. */
final class Values {
    private static final int MAX_ITEMS = 20;
    private static final int MAX_DEPTH = 4;
    private static final int MAX_TEXT = 1000;
    private static final Map<Class<?>, Class<?>> PRIMITIVES = Map.of(
            Boolean.class, boolean.class,
            Character.class, char.class,
            Byte.class, byte.class,
            Short.class, short.class,
            Integer.class, int.class,
            Long.class, long.class,
            Float.class, float.class,
            Double.class, double.class);

    private Values() {}

    static Value of(Object object) {
        return of(object, 0);
    }

    /** Null unless the object is a number, a letter, a truth value, a string, a constant of an enum or null. */
    static Value simple(Object object) {
        if (object == null) {
            return Value.NULL;
        }
        if (object instanceof Enum<?> constant) {
            return new Value(Kind.ENUM, constant.getDeclaringClass().getName(), constant.name(), List.of());
        }
        Class<?> type = object.getClass();
        boolean isScalar = PRIMITIVES.containsKey(type)
                || List.of(String.class, BigDecimal.class, BigInteger.class).contains(type);
        return isScalar ? Value.scalar(PRIMITIVES.getOrDefault(type, type).getName(), object) : null;
    }

    private static Value of(Object object, int depth) {
        Value simple = simple(object);
        if (simple != null) {
            return simple.text().length() > MAX_TEXT ? opaque(object) : simple;
        }
        Class<?> type = object.getClass();
        Kind kind = kindOf(object);
        List<?> parts = depth < MAX_DEPTH && kind != Kind.OPAQUE ? parts(object, MAX_ITEMS + 1) : null;
        if (parts == null || parts.size() > MAX_ITEMS) {
            return opaque(object);
        }
        List<Value> items = parts.stream().map(part -> of(part, depth + 1)).toList();
        return new Value(kind, (type.isArray() ? type.getComponentType() : type).getTypeName(), "", items);
    }

    static Value opaque(Object object) {
        Class<?> type = object.getClass();
        while (type.isAnonymousClass() || type.isHidden() || type.getName().matches(".*\\$(\\$|Mockito|Proxy).*")) {
            boolean implementsOnly = type.getSuperclass() == Object.class || type.getSuperclass() == Proxy.class;
            type = implementsOnly && type.getInterfaces().length > 0 ? type.getInterfaces()[0] : type.getSuperclass();
        }
        return new Value(Kind.OPAQUE, type.getTypeName(), "", List.of());
    }

    /** Only the JDK's own collections are walked, since another's iterator may load or consume its items. */
    static Kind kindOf(Object object) {
        Class<?> type = object.getClass();
        if (type.isArray() || type.isRecord()) {
            return type.isArray() ? Kind.ARRAY : Kind.NEW;
        }
        if (type.getClassLoader() != null) {
            return Kind.OPAQUE;
        }
        if (object instanceof Collection) {
            return object instanceof Set ? Kind.SET : Kind.LIST;
        }
        return object instanceof Map ? Kind.MAP : object instanceof Optional ? Kind.OPTIONAL : Kind.OPAQUE;
    }

    /** The first parts of an object whose kind has items. */
    static List<?> parts(Object object, int limit) {
        Stream<?> parts =
                switch (kindOf(object)) {
                    case ARRAY -> IntStream.range(0, Array.getLength(object)).mapToObj(i -> Array.get(object, i));
                    case NEW -> Arrays.stream(Fields.ofInstance(object.getClass()))
                            .map(field -> Fields.value(object, field));
                    case MAP -> ((Map<?, ?>) object)
                            .entrySet().stream().flatMap(entry -> Stream.of(entry.getKey(), entry.getValue()));
                    case OPTIONAL -> ((Optional<?>) object).stream();
                    default -> ((Collection<?>) object).stream();
                };
        return parts.limit(limit).toList();
    }

    /** Makes a new object of a plain value. */
    static Object build(Value value, ClassLoader loader) throws ReflectiveOperationException {
        List<Object> items = new ArrayList<>();
        for (Value item : value.items()) {
            items.add(build(item, loader));
        }
        return switch (value.kind()) {
            case NULL, OPAQUE -> null;
            case SCALAR -> scalar(value.type(), value.text());
            case ENUM -> Arrays.stream(loader.loadClass(value.type()).getEnumConstants())
                    .filter(constant -> ((Enum<?>) constant).name().equals(value.text()))
                    .findFirst()
                    .orElseThrow();
            case ARRAY -> {
                Object array = Array.newInstance(type(value.type(), loader), items.size());
                IntStream.range(0, items.size()).forEach(i -> Array.set(array, i, items.get(i)));
                yield array;
            }
            case LIST -> Arrays.asList(items.toArray());
            case SET -> new HashSet<>(items);
            case MAP -> IntStream.range(0, items.size() / 2)
                    .boxed()
                    .collect(Collectors.toUnmodifiableMap(i -> items.get(2 * i), i -> items.get(2 * i + 1)));
            case OPTIONAL -> items.stream().findFirst();
            case NEW -> construct(loader.loadClass(value.type()), items.toArray());
        };
    }

    private static Object scalar(String type, String text) {
        return switch (type) {
            case "boolean" -> Boolean.valueOf(text);
            case "char" -> text.charAt(0);
            case "byte" -> Byte.valueOf(text);
            case "short" -> Short.valueOf(text);
            case "int" -> Integer.valueOf(text);
            case "long" -> Long.valueOf(text);
            case "float" -> Float.valueOf(text);
            case "double" -> Double.valueOf(text);
            case "java.math.BigDecimal" -> new BigDecimal(text);
            case "java.math.BigInteger" -> new BigInteger(text);
            default -> text;
        };
    }

    private static Class<?> type(String name, ClassLoader loader) throws ClassNotFoundException {
        if (name.endsWith("[]")) {
            return type(name.substring(0, name.length() - 2), loader).arrayType();
        }
        Optional<Class<?>> primitive = PRIMITIVES.values().stream()
                .filter(type -> type.getName().equals(name))
                .findFirst();
        return primitive.isPresent() ? primitive.get() : loader.loadClass(name);
    }

    private static Object construct(Class<?> type, Object[] arguments) throws ReflectiveOperationException {
        for (Constructor<?> constructor : type.getDeclaredConstructors()) {
            Class<?>[] wanted = constructor.getParameterTypes();
            IntPredicate fits = i -> arguments[i] == null
                    ? !wanted[i].isPrimitive()
                    : wanted[i].isInstance(arguments[i]) || PRIMITIVES.get(arguments[i].getClass()) == wanted[i];
            if (wanted.length == arguments.length && IntStream.range(0, wanted.length).allMatch(fits)) {
                constructor.setAccessible(true);
                return constructor.newInstance(arguments);
            }
        }
        throw new NoSuchMethodException(type.getName());
    }
}
