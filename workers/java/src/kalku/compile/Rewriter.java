package kalku.compile;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import kalku.sites.Span;
import kalku.sites.Wrap;

/** Puts nested wraps and replacements into a source text, and remembers where each piece went. */
final class Rewriter {
    /** At one offset, what ends comes before what starts, and an outer wrap lies outside an inner one. */
    private record Edit(int at, boolean opens, int rank, int tie, int length, String text, int key) {}

    private static final Comparator<Edit> ORDER = Comparator.comparingInt(Edit::at)
            .thenComparing(Edit::opens)
            .thenComparingInt(Edit::rank)
            .thenComparingInt(Edit::tie);

    private final String source;
    private final List<Edit> edits = new ArrayList<>();
    private final Map<Integer, Span> places = new HashMap<>();

    Rewriter(String source) {
        this.source = source;
    }

    /** Of two wraps with one span, add the outer first. */
    void wrap(Wrap wrap, int key) {
        Span span = wrap.span();
        int depth = edits.size() - (wrap.outermost() ? Integer.MAX_VALUE / 2 : 0);
        String number = Integer.toString(key);
        edits.add(new Edit(
                span.start(), true, -span.end(), depth, 0, wrap.before().replace(Wrap.KEY, number), key));
        edits.add(new Edit(
                span.end(), false, -span.start(), -depth, 0, wrap.after().replace(Wrap.KEY, number), key));
        if (wrap.operator() != null) {
            replace(wrap.operator(), wrap.between());
        }
    }

    /** No wrap may start or end strictly inside the span. */
    void replace(Span span, String text) {
        edits.add(new Edit(span.start(), true, Integer.MAX_VALUE, 0, span.end() - span.start(), text, 0));
    }

    String text() {
        edits.sort(ORDER);
        places.clear();
        StringBuilder text = new StringBuilder();
        int copied = 0;
        for (Edit edit : edits) {
            text.append(source, copied, edit.at());
            Span piece = new Span(text.length(), text.append(edit.text()).length());
            places.merge(edit.key(), piece, (first, last) -> new Span(first.start(), last.end()));
            copied = edit.at() + edit.length();
        }
        return text.append(source, copied, source.length()).toString();
    }

    /** Where a key's wraps lie in {@link #text}, or null if it has none. */
    Span place(int key) {
        return places.get(key);
    }

    /** The offset in the source that an offset in {@link #text} came from. */
    int origin(int offset) {
        int shift = 0;
        for (Edit edit : edits) {
            if (offset < edit.at() + shift) {
                break;
            }
            if (offset < edit.at() + shift + edit.text().length()) {
                return edit.at();
            }
            shift += edit.text().length() - edit.length();
        }
        return offset - shift;
    }
}
