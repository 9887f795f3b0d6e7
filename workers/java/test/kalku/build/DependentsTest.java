package kalku.build;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import kalku.build.Module.SourceSet;
import org.junit.jupiter.api.Test;

class DependentsTest {
    private static SourceSet sources(String name, String... compiledAgainst) {
        List<Path> classPath = Stream.of(compiledAgainst).map(Path::of).toList();
        Path classes = Path.of(name);
        return new SourceSet(
                List.of(), classes, List.of(classes), classPath, List.of(), List.of(), StandardCharsets.UTF_8);
    }

    private static Module module(SourceSet main, SourceSet test, SourceSet... others) {
        return new Module(main.classes().toString(), "", main, test, List.of(others), List.of(), null);
    }

    @Test
    void eachSourceSetFollowsThoseThatItIsCompiledAgainst() {
        Module core = module(sources("core", "core"), sources("coreTest", "core", "fixtures"));
        Module app = module(sources("app", "core"), sources("appTest"), sources("fixtures", "app"));
        Module unrelated = module(sources("other"), sources("otherTest", "other"));
        assertEquals(
                List.of("core", "app", "fixtures", "coreTest"),
                Dependents.of(core, List.of(unrelated, core, app)).sourceSets().stream()
                        .map(each -> each.classes().toString())
                        .toList());
    }
}
