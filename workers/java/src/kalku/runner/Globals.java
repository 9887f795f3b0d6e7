package kalku.runner;

import java.io.InputStream;
import java.io.PrintStream;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.TimeZone;

/** The settings of the JDK that tests commonly change, as they were before a job. */
final class Globals {
    private final TimeZone zone = TimeZone.getDefault();
    private final Locale locale = Locale.getDefault();
    private final Locale format = Locale.getDefault(Locale.Category.FORMAT);
    private final Locale display = Locale.getDefault(Locale.Category.DISPLAY);
    private final Properties properties = System.getProperties();
    private final Map<Object, Object> values = new HashMap<>(properties);
    private final InputStream in = System.in;
    private final PrintStream out = System.out;
    private final PrintStream err = System.err;
    private final Thread.UncaughtExceptionHandler handler = Thread.getDefaultUncaughtExceptionHandler();

    void restore() {
        properties.keySet().retainAll(values.keySet());
        properties.putAll(values);
        System.setProperties(properties);
        TimeZone.setDefault(zone);
        Locale.setDefault(locale);
        Locale.setDefault(Locale.Category.FORMAT, format);
        Locale.setDefault(Locale.Category.DISPLAY, display);
        System.setIn(in);
        System.setOut(out);
        System.setErr(err);
        Thread.setDefaultUncaughtExceptionHandler(handler);
    }

    /** A hash that changes when one of the settings does. */
    long fingerprint() {
        int changedProperties = System.getProperties().hashCode() - values.hashCode();
        return Objects.hash(
                changedProperties,
                TimeZone.getDefault().getID(),
                Locale.getDefault(),
                Locale.getDefault(Locale.Category.FORMAT),
                System.in == in,
                System.out == out,
                System.err == err);
    }
}
