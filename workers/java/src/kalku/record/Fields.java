package kalku.record;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import jdk.internal.misc.Unsafe;

/** Reads any field without running code or opening a module to the tests, which reflection cannot. */
public final class Fields {
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    private static final ClassValue<Field[]> STATIC = new Declared(true);
    private static final ClassValue<Field[]> INSTANCE = new Declared(false);

    private static final class Declared extends ClassValue<Field[]> {
        private final boolean statics;

        Declared(boolean statics) {
            this.statics = statics;
        }

        @Override
        protected Field[] computeValue(Class<?> type) {
            List<Field> fields = new ArrayList<>();
            for (Field field : type.getDeclaredFields()) {
                // Synthetic statics are the compiler's own tables.
                if (Modifier.isStatic(field.getModifiers()) == statics && !(statics && field.isSynthetic())) {
                    fields.add(field);
                }
            }
            // An enum's name and ordinal never change, and its cached hash code means nothing.
            if (!statics && type.getSuperclass() != null && type.getSuperclass() != Enum.class) {
                fields.addAll(List.of(get(type.getSuperclass())));
            }
            return fields.toArray(new Field[0]);
        }
    }

    private Fields() {}

    public static boolean isInitialised(Class<?> type) {
        return !UNSAFE.shouldBeInitialized(type);
    }

    public static Field[] statics(Class<?> type) {
        return STATIC.get(type);
    }

    public static Field[] ofInstance(Class<?> type) {
        return INSTANCE.get(type);
    }

    /** Sets a static boolean field to false. */
    public static void clear(Field flag) {
        UNSAFE.putBooleanVolatile(UNSAFE.staticFieldBase(flag), UNSAFE.staticFieldOffset(flag), false);
    }

    /** Like {@link #read}, but a primitive comes as its own type. */
    static Object value(Object owner, Field field) {
        Object bits = read(owner, field);
        return switch (field.getType().getName()) {
            case "boolean" -> (Byte) bits != 0;
            case "char" -> (char) (short) (Short) bits;
            case "float" -> Float.intBitsToFloat((Integer) bits);
            case "double" -> Double.longBitsToDouble((Long) bits);
            default -> bits;
        };
    }

    /** The owner is null for a static field. A primitive comes boxed, as its bits. */
    public static Object read(Object owner, Field field) {
        Object base = owner == null ? UNSAFE.staticFieldBase(field) : owner;
        long offset = owner == null ? UNSAFE.staticFieldOffset(field) : UNSAFE.objectFieldOffset(field);
        Class<?> type = field.getType();
        if (!type.isPrimitive()) {
            return UNSAFE.getReference(base, offset);
        }
        if (type == long.class || type == double.class) {
            return UNSAFE.getLong(base, offset);
        }
        if (type == int.class || type == float.class) {
            return UNSAFE.getInt(base, offset);
        }
        if (type == short.class || type == char.class) {
            return UNSAFE.getShort(base, offset);
        }
        return UNSAFE.getByte(base, offset);
    }
}
