package kalku.runner;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Proxy;
import java.net.URL;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import org.junit.jupiter.api.Test;

class JdbcDriversTest {
    @Test
    void theNextLoaderIsSearchedAndOldDriversAreGone() throws SQLException {
        ClassLoader own = getClass().getClassLoader();
        Object driver = Proxy.newProxyInstance(own, new Class<?>[] {Driver.class}, (self, method, arguments) -> null);
        DriverManager.registerDriver((Driver) driver);
        assertTrue(DriverManager.getDrivers().hasMoreElements());

        assertTrue(JdbcDrivers.forget());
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
