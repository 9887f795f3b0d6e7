package kalku.sites;

import java.io.Serializable;

/** Characters of a source file, the end exclusive. */
public record Span(int start, int end) implements Serializable {
    public boolean contains(Span other) {
        return start <= other.start && other.end <= end;
    }
}
