package kalku.build;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Listing and emptying folders. */
public final class Folders {
    private Folders() {}

    /** The files below a folder with an ending, in the file system's order. A missing folder has none. */
    public static List<Path> files(Path folder, String ending) throws IOException {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(path -> path.toString().endsWith(ending) && Files.isRegularFile(path))
                    .toList();
        }
    }

    /** The binary names of the classes below a folder. */
    public static List<String> classNames(Path folder) throws IOException {
        return files(folder, ".class").stream()
                .map(file -> folder.relativize(file)
                        .toString()
                        .replaceFirst("\\.class$", "")
                        .replace(File.separatorChar, '.'))
                .toList();
    }

    public static void empty(Path folder) throws IOException {
        Files.createDirectories(folder);
        try (Stream<Path> all = Files.walk(folder)) {
            for (Path path : all.skip(1).sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }
}
