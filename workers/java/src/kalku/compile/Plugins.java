package kalku.compile;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import kalku.build.Folders;
import kalku.build.UserError;
import kalku.build.Workspace;

/**
 * Compiles the parts of the worker that call a build tool or a test framework, against the versions
 * that the project has.
 */
public final class Plugins {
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
        if (Files.isDirectory(target)) {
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
                        "this version of " + name + " is not supported; kalku needs Maven 3.6, JUnit 4.12, JUnit 5.3"
                                + " or TestNG 7, or newer:\n" + Javac.describe(problems, source));
            }
            // Losing the race to another run leaves the same files in place.
            if (!draft.toFile().renameTo(target.toFile()) && !Files.isDirectory(target)) {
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
}
