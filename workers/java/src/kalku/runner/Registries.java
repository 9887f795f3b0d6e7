package kalku.runner;

import java.lang.management.ManagementFactory;
import java.sql.DriverManager;
import java.util.Collection;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.MBeanServerFactory;
import javax.management.ObjectName;
import kalku.record.Fields;

/** Takes a job's objects out of the JDK's own lists. Each method returns false if only a new JVM would be clean. */
final class Registries {
    private Registries() {}

    /** DriverManager looks for drivers once in a JVM. This makes it look again, in the next class loader. */
    static boolean forgetDrivers() {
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

    /** The next job would find their names taken. */
    static boolean forgetMBeans(ClassLoader loader) {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        try {
            for (ObjectName name : server.queryNames(null, null)) {
                if (server.getClassLoaderFor(name) == loader) {
                    server.unregisterMBean(name);
                } else if (!name.getDomain().matches("(java|jdk|com\\.sun)\\..*|JMImplementation")) {
                    return false;
                }
            }
        } catch (JMException | RuntimeException e) {
            return false;
        }
        return MBeanServerFactory.findMBeanServer(null).size() == 1;
    }
}
