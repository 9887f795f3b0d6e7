package kalku.compile;

import static org.junit.jupiter.api.Assertions.assertEquals;

import kalku.sites.Span;
import kalku.sites.Wrap;
import org.junit.jupiter.api.Test;

class RewriterTest {
    private static Wrap call(String name, int start, int end) {
        return new Wrap(new Span(start, end), name + "#(", null, "", ")", false);
    }

    @Test
    void wrapsNestByTheirSpansInAnyOrderOfAdding() {
        Rewriter rewriter = new Rewriter("a<b");
        rewriter.wrap(call("right", 2, 3), 3);
        rewriter.wrap(call("left", 0, 1), 2);
        rewriter.wrap(new Wrap(new Span(0, 3), "lt#(", new Span(1, 2), ",", ")", false), 1);
        assertEquals("lt1(left2(a),right3(b))", rewriter.text());
        assertEquals(new Span(4, 12), rewriter.place(2));
    }

    @Test
    void ofOneSpanTheFirstWrapIsTheOuterUnlessALaterIsOutermost() {
        Rewriter rewriter = new Rewriter("x");
        rewriter.wrap(call("f", 0, 1), 1);
        rewriter.wrap(call("g", 0, 1), 2);
        rewriter.wrap(new Wrap(new Span(0, 1), "{", null, "", "}", true), 3);
        assertEquals("{f1(g2(x))}", rewriter.text());
    }

    @Test
    void anOffsetLeadsBackToTheSource() {
        Rewriter rewriter = new Rewriter("a 1 b");
        rewriter.replace(new Span(2, 3), "100");
        assertEquals("a 100 b", rewriter.text());
        assertEquals(0, rewriter.origin(0));
        assertEquals(2, rewriter.origin(4));
        assertEquals(4, rewriter.origin(6));
    }
}
