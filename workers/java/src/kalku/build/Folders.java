package kalku.build;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Listing, copying and emptying folders. */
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

    /** Copies the wanted files and folders to a folder that does not exist yet. Links stay links. */
    public static void copy(Path from, Path to, Predicate<Path> wanted) throws IOException {
        try (Stream<Path> all = Files.walk(from)) {
            for (Path path : all.filter(wanted).toList()) {
                Path copy = to.resolve(from.relativize(path));
                Files.copy(path, copy, LinkOption.NOFOLLOW_LINKS, StandardCopyOption.COPY_ATTRIBUTES);
            }
        }
    }

    /** Creates the folder if it is missing. */
    public static void empty(Path folder) throws IOException {
        Files.createDirectories(folder);
        try (Stream<Path> all = Files.walk(folder)) {
            for (Path path : all.skip(1).sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }
}
