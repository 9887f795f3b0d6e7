package kalku.protocol;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JsonTest {
    @Test
    void readsEveryKindOfValueWithAnySpacing() {
        assertEquals(
                Map.of("a", Arrays.asList(1L, -2.5, 1e3, true, false, null), "b", Map.of(), "c", List.of()),
                Json.read(" { \"a\" : [1, -2.5,1e3\t,true ,false,null\r\n] ,\"b\":{},\"c\":[ ]}"));
    }

    @Test
    void keepsLargeWholeNumbersExact() {
        assertEquals(
                List.of(Long.MIN_VALUE, Long.MAX_VALUE - 1), Json.read("[-9223372036854775808,9223372036854775806]"));
    }

    @Test
    void readsEveryEscape() {
        assertEquals(
                "\"\\/\b\f\n\r\t\u00f1\ud83d\ude00",
                Json.read("\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u00f1\\ud83d\\ude00\""));
    }

    @Test
    void writesOneLineOfAscii() {
        assertEquals("[\"\\u00f1\\u000a\\u0022\\u005c~\",1,true]", Json.write(List.of("\u00f1\n\"\\~", 1, true)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "{\"a\":", "[1,", "\"open", "[nope]", "\"\\x\"", "{]"})
    void refusesWhatIsNotJson(String text) {
        assertThrows(IllegalArgumentException.class, () -> Json.read(text));
    }
}
