package kalku.runner;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * What a class file names. Section 4.4 of the JVM specification has the layout.
 *
 * @param literals those of its strings that the code has as values, or joins to others
 */
public record ConstantPool(List<String> strings, List<String> literals, List<Called> methods) {
    /** @param owner its class, with slashes */
    public record Called(String owner, String name, String descriptor) {}

    private static final int UTF8 = 1;
    private static final int STRING = 8;
    private static final int METHOD = 10;
    private static final int INTERFACE_METHOD = 11;

    public static ConstantPool of(byte[] classFile) throws IOException {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(classFile));
        in.skipNBytes(8);
        int count = in.readUnsignedShort();
        int[] tags = new int[count];
        int[] first = new int[count];
        int[] second = new int[count];
        String[] texts = new String[count];
        for (int i = 1; i < count; i++) {
            tags[i] = in.readUnsignedByte();
            switch (tags[i]) {
                case UTF8 -> texts[i] = in.readUTF();
                case 7, 8, 16, 19, 20 -> first[i] = in.readUnsignedShort();
                case 15 -> in.skipNBytes(3);
                case 5, 6 -> {
                    in.skipNBytes(8);
                    i++;
                }
                default -> {
                    first[i] = in.readUnsignedShort();
                    second[i] = in.readUnsignedShort();
                }
            }
        }
        List<Called> methods = new ArrayList<>();
        List<String> literals = new ArrayList<>();
        for (int i = 1; i < count; i++) {
            if (tags[i] == STRING) {
                literals.add(texts[first[i]]);
            } else if (tags[i] == METHOD || tags[i] == INTERFACE_METHOD) {
                methods.add(new Called(texts[first[first[i]]], texts[first[second[i]]], texts[second[second[i]]]));
            }
        }
        return new ConstantPool(Arrays.stream(texts).filter(Objects::nonNull).toList(), literals, methods);
    }
}
