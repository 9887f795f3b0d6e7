package kalku.cast;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import kalku.build.Folders;

/**
 * Replaces the build's class files until it is closed. A test that reads class files finds every copy on the class
 * path, and may take any of them.
 */
final class ReplacedClasses implements AutoCloseable {
    private final List<Path> built;
    private final Map<Path, byte[]> originals = new HashMap<>();

    /** The folders must lie in this worker's copy of the repository. */
    ReplacedClasses(List<Path> built) {
        this.built = built;
    }

    void replaceWith(Path replacements) throws IOException {
        for (Path replacement : Folders.files(replacements, ".class")) {
            for (Path folder : built) {
                Path file = folder.resolve(replacements.relativize(replacement));
                if (Files.exists(file)) {
                    originals.putIfAbsent(file, Files.readAllBytes(file));
                    Files.copy(replacement, file, StandardCopyOption.REPLACE_EXISTING);
                }
            }
        }
    }

    @Override
    public void close() throws IOException {
        for (Map.Entry<Path, byte[]> original : originals.entrySet()) {
            Files.write(original.getKey(), original.getValue());
        }
    }
}
