package kalku.sites;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import kalku.compile.Javac;
import org.junit.jupiter.api.Test;

class FinderTest {
    @Test
    void aSiteNamesItsDeclarationAndTheComparisonThatItRepeats() throws IOException {
        String method = "@Deprecated void f(int a) { if (a != a) {} if (a < a) {} }";
        ParsedFile parsed = new Javac()
                .parser(Map.of(Path.of("/A.java"), "class A { " + method + " }"), false)
                .parse()
                .get(0);
        List<String> negations = Finder.find("A.java", parsed).stream()
                .filter(site -> site.change().spell().equals("negate"))
                .map(site ->
                        parsed.text(site.declaration()) + (site.sameAs() == null ? "" : parsed.text(site.sameAs())))
                .toList();
        assertEquals(List.of(method + "!=", method), negations);
    }
}
