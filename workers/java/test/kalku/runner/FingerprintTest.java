package kalku.runner;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import kalku.record.Fields;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class FingerprintTest {
    private record Holder(Object value) {}

    private static long of(Object value) {
        return new Fingerprint().of(new Holder(value), Fields.ofInstance(Holder.class));
    }

    @Test
    void equalContentHashesAlikeWhateverItsLayout() {
        Map<String, int[]> small = new HashMap<>(2);
        Map<String, int[]> large = new HashMap<>(64);
        List.of("q", "a", "z").forEach(key -> small.put(key, new int[] {1}));
        List.of("z", "a", "q").forEach(key -> large.put(key, new int[] {1}));
        assertEquals(of(small), of(large));
        large.get("a")[0]++;
        assertNotEquals(of(small), of(large));
    }

    @Test
    void aCycleIsHashedOnce() {
        List<Object> one = new ArrayList<>();
        List<Object> other = new ArrayList<>();
        one.add(one);
        other.add(other);
        assertEquals(of(one), of(other));
    }

    @Test
    void stateThatIsHiddenOrHugeIsRefused() {
        assertThrows(IllegalStateException.class, () -> of(new ThreadLocal<>()));
        assertThrows(IllegalStateException.class, () -> of(new int[100_000]));
    }
}
