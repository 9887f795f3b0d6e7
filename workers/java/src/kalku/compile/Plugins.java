package kalku.compile;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.UUID;
import java.util.zip.CRC32;
import kalku.build.Folders;
import kalku.build.UserError;
import kalku.build.Workspace;

/**
 * Compiles the parts of the worker that call a build tool or a test framework, against the versions
 * that the project has.
 */
public final class Plugins {
    private static final String CHECKSUM = "checksum";

    private final Javac javac;
    private final Workspace workspace;

    public Plugins(Javac javac, Workspace workspace) {
        this.javac = javac;
        this.workspace = workspace;
    }

    /** The folder of a plug-in's classes and resources, which is kept in the cache. */
    public Path compile(String name, List<Path> jars) throws IOException {
        String versions = workspace.home().getFileName()
                + jars.stream().map(Path::getFileName).sorted().toList().toString();
        Path target = workspace
                .cache()
                .resolve(name + "-" + UUID.nameUUIDFromBytes(versions.getBytes(StandardCharsets.UTF_8)));
        if (isIntact(target)) {
            return target;
        }
        Path source = workspace.home().resolve("plugins").resolve(name);
        Path draft = Files.createTempDirectory(workspace.cache(), "compiling-");
        Map<Path, String> texts = new HashMap<>();
        for (Path file : Folders.files(source, "")) {
            if (file.toString().endsWith(".java")) {
                texts.put(file, Files.readString(file));
            } else {
                Path copy = draft.resolve(source.relativize(file));
                Files.createDirectories(copy.getParent());
                Files.copy(file, copy);
            }
        }
        List<Path> classPath = new ArrayList<>(jars);
        classPath.add(workspace.classes());
        try {
            List<Javac.Problem> problems = javac.compile(
                    texts, new Javac.Setup(List.of("-source", "17", "-target", "17"), classPath, List.of()), draft);
            if (!problems.isEmpty()) {
                throw new UserError(
                        "this version of " + name + " is not supported; kalku needs Maven 3.6, JUnit 4.8, JUnit 5.3"
                                + " or TestNG 7, or newer:\n" + Javac.describe(problems, source));
            }
            Files.write(draft.resolve(CHECKSUM), checksum(draft));
            if (Files.exists(target) && !isIntact(target)) {
                Folders.empty(target);
            }
            // Losing the race to another run leaves the same files in place.
            if (!draft.toFile().renameTo(target.toFile()) && !isIntact(target)) {
                throw new IOException("cannot create " + target);
            }
            return target;
        } finally {
            if (Files.exists(draft)) {
                Folders.empty(draft);
                Files.delete(draft);
            }
        }
    }

    /** A power cut or a cache cleaner can leave a folder whose files are empty or missing. */
    private static boolean isIntact(Path folder) throws IOException {
        Path recorded = folder.resolve(CHECKSUM);
        return Files.exists(recorded) && Arrays.equals(Files.readAllBytes(recorded), checksum(folder));
    }

    private static byte[] checksum(Path folder) throws IOException {
        CRC32 sum = new CRC32();
        for (Path file : new TreeSet<>(Folders.files(folder, ""))) {
            if (!file.endsWith(CHECKSUM)) {
                sum.update(Files.readAllBytes(file));
            }
        }
        return Long.toHexString(sum.getValue()).getBytes(StandardCharsets.US_ASCII);
    }
}
