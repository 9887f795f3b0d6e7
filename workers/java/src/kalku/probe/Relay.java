package kalku.probe;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.BitSet;

/**
 * A file that tells a JVM started by a test which wekufe is on, and brings that JVM's coverage back. It is found on
 * the class path, so a test that empties the child's environment does not lose it. It holds the number of sites, the
 * active key, and then the keys that child JVMs reached.
 */
public final class Relay {
    public static final String RESOURCE = "kalku-relay";
    public static final int HEADER_BYTES = 2 * Integer.BYTES;

    private static Relay found;

    private final File file;

    private Relay(File file) {
        this.file = file;
    }

    public static synchronized Relay find() {
        if (found == null) {
            found = new Relay(
                    new File(URI.create(Relay.class.getResource("/" + RESOURCE).toString())));
        }
        return found;
    }

    int[] read() {
        try (RandomAccessFile in = new RandomAccessFile(file, "r")) {
            return new int[] {in.readInt(), in.readInt()};
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void write(int sites, int key) {
        try (RandomAccessFile out = new RandomAccessFile(file, "rw")) {
            out.write(
                    ByteBuffer.allocate(HEADER_BYTES).putInt(sites).putInt(key).array());
            out.setLength(HEADER_BYTES);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void report(int key) {
        try (OutputStream out = new FileOutputStream(file, true)) {
            out.write(ByteBuffer.allocate(Integer.BYTES).putInt(key).array());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The keys that children reached since the last call. */
    public BitSet drain() {
        BitSet keys = new BitSet();
        if (file.length() > HEADER_BYTES) {
            try (RandomAccessFile in = new RandomAccessFile(file, "rw")) {
                in.seek(HEADER_BYTES);
                while (in.getFilePointer() < in.length()) {
                    keys.set(in.readInt());
                }
                in.setLength(HEADER_BYTES);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return keys;
    }
}
