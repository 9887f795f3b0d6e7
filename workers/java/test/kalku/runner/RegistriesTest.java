package kalku.runner;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.management.ManagementFactory;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;

class RegistriesTest {
    public interface PoolMBean {
        int getSize();
    }

    static class Pool implements PoolMBean {
        @Override
        public int getSize() {
            return 1;
        }
    }

    @Test
    void onlyTheLoadersOwnMBeansAreRemoved() throws JMException {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        ObjectName name = server.registerMBean(new Pool(), new ObjectName("shop:type=Pool"))
                .getObjectName();
        assertFalse(Registries.forgetMBeans(new ClassLoader() {}));
        assertTrue(server.isRegistered(name));
        assertTrue(Registries.forgetMBeans(Pool.class.getClassLoader()));
        assertFalse(server.isRegistered(name));
    }

    @Test
    void theNextLoaderIsSearchedAndOldDriversAreGone() throws SQLException {
        ClassLoader own = getClass().getClassLoader();
        Object driver = Proxy.newProxyInstance(own, new Class<?>[] {Driver.class}, (self, method, arguments) -> null);
        DriverManager.registerDriver((Driver) driver);
        assertTrue(DriverManager.getDrivers().hasMoreElements());

        assertTrue(Registries.forgetDrivers());
        List<String> asked = new ArrayList<>();
        Thread.currentThread().setContextClassLoader(new ClassLoader(null) {
            @Override
            public Enumeration<URL> getResources(String name) {
                asked.add(name);
                return Collections.emptyEnumeration();
            }
        });
        try {
            assertFalse(DriverManager.getDrivers().hasMoreElements());
        } finally {
            Thread.currentThread().setContextClassLoader(own);
        }
        assertEquals(List.of("META-INF/services/java.sql.Driver"), asked);
    }
}
