package kalku.runner;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** The sockets and files that this JVM has open, less the jars that it reads. */
final class Handles {
    private static final Pattern HARMLESS = Pattern.compile(".*\\.jar|/dev/.*|/proc/.*|anon_inode:.*|pipe:.*");

    private Handles() {}

    /** Empty where the system does not tell. */
    static Optional<Set<String>> open() {
        File[] descriptors = new File("/proc/self/fd").listFiles();
        if (descriptors == null) {
            return Optional.empty();
        }
        Set<String> targets = new HashSet<>();
        for (File descriptor : descriptors) {
            try {
                targets.add(Files.readSymbolicLink(descriptor.toPath()).toString());
            } catch (IOException e) {
                // It has been closed since, as the listing's own has.
            }
        }
        targets.removeIf(HARMLESS.asMatchPredicate());
        return Optional.of(targets);
    }
}
