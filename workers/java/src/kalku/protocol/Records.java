package kalku.protocol;

import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/**
 * Converts between records and the values of {@link Json}. The component {@code inOrder} is the field
 * {@code in_order}, and the enum constant {@code COMPILE_ERROR} is the string {@code compile_error}.
 */
final class Records {
    private record Field(String name, RecordComponent component) {}

    private static final ClassValue<List<Field>> FIELDS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            return Arrays.stream(type.getRecordComponents())
                    .map(each -> new Field(each.getName().replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT), each))
                    .toList();
        }
    };

    private Records() {}

    /** A component that is null is left out. */
    static Map<String, Object> toJson(Object record) {
        Map<String, Object> object = new LinkedHashMap<>();
        for (Field field : FIELDS.get(record.getClass())) {
            try {
                Object value = field.component().getAccessor().invoke(record);
                if (value != null) {
                    object.put(field.name(), valueToJson(value));
                }
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
        }
        return object;
    }

    private static Object valueToJson(Object value) {
        if (value instanceof Collection<?> items) {
            return items.stream().map(Records::valueToJson).toList();
        }
        if (value instanceof Enum<?> constant) {
            return constant.name().toLowerCase(Locale.ROOT);
        }
        return value instanceof Record ? toJson(value) : value;
    }

    /** Unknown fields are ignored. An absent field is empty, false or 0, and null for a record or an enum. */
    static <T> T fromJson(Map<?, ?> object, Class<T> type) {
        List<Field> fields = FIELDS.get(type);
        Class<?>[] types = new Class<?>[fields.size()];
        Object[] values = new Object[fields.size()];
        for (int i = 0; i < fields.size(); i++) {
            RecordComponent component = fields.get(i).component();
            types[i] = component.getType();
            values[i] = valueFromJson(object.get(fields.get(i).name()), component.getGenericType());
        }
        try {
            return type.getDeclaredConstructor(types).newInstance(values);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Object valueFromJson(Object value, Type type) {
        if (type instanceof ParameterizedType generic) {
            return containerFromJson(value, generic);
        }
        Class<?> plain = (Class<?>) type;
        if (plain.isRecord()) {
            return value == null ? null : fromJson((Map<?, ?>) value, plain);
        }
        if (plain.isEnum()) {
            return Arrays.stream(plain.getEnumConstants())
                    .filter(constant -> valueToJson(constant).equals(value))
                    .findFirst()
                    .orElse(null);
        }
        if (plain == String.class) {
            return Objects.requireNonNullElse((String) value, "");
        }
        if (plain == boolean.class) {
            return Boolean.TRUE.equals(value);
        }
        Number number = value == null ? 0 : (Number) value;
        if (plain == double.class) {
            return number.doubleValue();
        }
        if (plain == int.class || plain == Integer.class) {
            return number.intValue();
        }
        return number.longValue();
    }

    /** A list, or a map whose keys are strings. */
    private static Object containerFromJson(Object value, ParameterizedType type) {
        Type[] arguments = type.getActualTypeArguments();
        if (type.getRawType() == List.class) {
            List<?> items = value == null ? List.of() : (List<?>) value;
            return items.stream().map(item -> valueFromJson(item, arguments[0])).toList();
        }
        Map<Object, Object> map = new LinkedHashMap<>();
        if (value != null) {
            ((Map<?, ?>) value).forEach((key, item) -> map.put(key, valueFromJson(item, arguments[1])));
        }
        return map;
    }
}
