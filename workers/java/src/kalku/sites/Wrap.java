package kalku.sites;

import java.io.Serializable;

/**
 * Text put around a piece of source, and in place of its operator if it has one. None holds a line
 * break, so stack traces keep their line numbers. {@link #KEY} stands for the site's key.
 *
 * @param outermost whether it goes outside other wraps of the same span
 */
public record Wrap(Span span, String before, Span operator, String between, String after, boolean outermost)
        implements Serializable {
    public static final String KEY = "#";

    static final String SWITCH = "kalku.probe.Switch.";
    static final String REACH = SWITCH + "on(#);";

    /** Passes an expression through a method of the switch. */
    static Wrap through(String method, Span span) {
        return new Wrap(span, " " + SWITCH + method + "(#,", null, "", ")", false);
    }

    static Wrap outside(Span span, String before, String after) {
        return new Wrap(span, before, null, "", after, true);
    }
}
