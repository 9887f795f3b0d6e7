package kalku.sites;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;
import java.nio.file.Files;
import java.nio.file.Path;

/** A source file. The compiler counts its characters, and the protocol its bytes. */
public final class Source {
    private final String text;
    private final int[] byteOffsets;

    public Source(Path path, Charset charset) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(path));
        CharBuffer chars = CharBuffer.allocate(bytes.limit() + 2);
        CharsetDecoder decoder = charset.newDecoder()
                .onMalformedInput(CodingErrorAction.REPLACE)
                .onUnmappableCharacter(CodingErrorAction.REPLACE);
        byteOffsets = new int[chars.capacity()];
        while (bytes.hasRemaining()) {
            int at = chars.position();
            decoder.decode(bytes, chars.limit(at + 1), true);
            if (chars.position() == at) {
                decoder.decode(bytes, chars.limit(at + 2), true);
            }
            byteOffsets[chars.position()] = bytes.position();
        }
        text = chars.flip().toString();
    }

    public String text() {
        return text;
    }

    public int byteOffset(int charOffset) {
        return byteOffsets[charOffset];
    }
}
