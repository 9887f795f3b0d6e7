package kalku.runner;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** The nested classes are only read, never run. */
class EffectTest {
    static class Computes {
        String run(double wide) {
            return "java/io/FileWriter" + Math.max(wide * 1.5, 12345678901L);
        }
    }

    static class NamesAFile {
        Path run() {
            return Path.of("data");
        }
    }

    static class UsesAStatement {
        boolean run(Statement statement) throws SQLException {
            return statement.execute("");
        }
    }

    static class Connects {
        Object run() throws SQLException {
            return DriverManager.getConnection("");
        }
    }

    static class NamesFixtures {
        String[] run() {
            return new String[] {"src/test/resources/a.json", "org/slf4j/impl/Binder.class", "the target"};
        }
    }

    static class NamesClasses {
        String run(String base) {
            return base + "/target/classes";
        }
    }

    static class StartsAProcess {
        Object run() throws IOException {
            return new ProcessBuilder("true").start();
        }
    }

    private static Set<Effect> effectsOf(Class<?> type) throws IOException {
        try (InputStream in = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            return Effect.of(in.readAllBytes()).stream().map(Effect.Use::effect).collect(Collectors.toSet());
        }
    }

    @Test
    void aClassIsJudgedByWhatItCalls() throws IOException {
        assertEquals(Set.of(), effectsOf(Computes.class));
        assertEquals(Set.of(Effect.READS), effectsOf(NamesAFile.class));
        assertEquals(Set.of(Effect.WRITES), effectsOf(UsesAStatement.class));
        assertEquals(Set.of(Effect.WRITES, Effect.DRIVERS), effectsOf(Connects.class));
    }

    @Test
    void onlyAProcessOrAPlaceOfCodeCanLeadPastTheSwitches() throws IOException {
        assertEquals(Set.of(), effectsOf(NamesFixtures.class));
        assertEquals(Set.of(Effect.FINDS_CODE), effectsOf(NamesClasses.class));
        assertEquals(Set.of(Effect.WRITES, Effect.FINDS_CODE), effectsOf(StartsAProcess.class));
    }
}
