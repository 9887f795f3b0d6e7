package kalku.runner;

import java.sql.DriverManager;
import java.util.Collection;
import kalku.record.Fields;

/** DriverManager looks for drivers once in a JVM, and those that it found belong to one class loader. */
final class JdbcDrivers {
    private JdbcDrivers() {}

    /** Makes it look again, as in a new JVM. False if this JDK keeps them in another way. */
    static boolean forget() {
        try {
            DriverManager.setLogWriter(null);
            DriverManager.setLoginTimeout(0);
            ((Collection<?>) Fields.read(null, DriverManager.class.getDeclaredField("registeredDrivers"))).clear();
            Fields.clear(DriverManager.class.getDeclaredField("driversInitialized"));
            return true;
        } catch (NoSuchFieldException e) {
            return false;
        }
    }
}
