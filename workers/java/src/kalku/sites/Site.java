package kalku.sites;

import java.io.Serializable;
import java.util.List;

/**
 * One place where one spell can be cast.
 *
 * @param member the method, field or initialiser around it
 * @param declaration what {@code enclosing} names
 * @param sameAs the operator whose compare site makes the same program, or null
 * @param noise the rule that covers it, or null
 * @param constant the name of the constant field that it is part of, or null
 * @param probes what tells that it was reached when it has no switch; empty where nothing can
 */
public record Site(
        String file,
        Change change,
        String enclosing,
        Span statement,
        Span member,
        Span declaration,
        Span sameAs,
        String noise,
        List<String> calls,
        String constant,
        List<Wrap> probes)
        implements Serializable {

    /**
     * What a spell does to the text.
     *
     * @param operator the operator before and after, where the span is wider than that; else empty
     * @param anchor the offset of the change itself
     * @param toggle the rewrite that casts it at run time, or null where none is exact
     * @param mayNotCompile whether only the compiler can tell that it compiles
     */
    public record Change(
            String spell,
            Span span,
            String replacement,
            List<String> operator,
            int anchor,
            Wrap toggle,
            boolean mayNotCompile)
            implements Serializable {

        static Change of(String spell, Span span, String replacement, Wrap toggle, boolean mayNotCompile) {
            return new Change(spell, span, replacement, List.of(), span.start(), toggle, mayNotCompile);
        }

        Change withoutToggle() {
            return new Change(spell, span, replacement, operator, anchor, null, mayNotCompile);
        }
    }
}
