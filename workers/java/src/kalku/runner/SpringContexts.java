package kalku.runner;

import java.util.List;
import java.util.Map;
import kalku.record.Fields;

/** The application contexts that Spring keeps for later tests. */
final class SpringContexts {
    private static final String OWNER = "org.springframework.test.context.cache.DefaultCacheAwareContextLoaderDelegate";

    private SpringContexts() {}

    /** Closes and forgets them all. Returns false if one fails to close, or this Spring keeps them elsewhere. */
    static boolean close(ClassLoader loader) {
        try {
            Class<?> owner = Class.forName(OWNER, true, loader);
            Object cache = Fields.read(null, owner.getDeclaredField("defaultContextCache"));
            Map<?, ?> contexts = (Map<?, ?>) Fields.read(cache, cache.getClass().getDeclaredField("contextMap"));
            for (Object context : List.copyOf(contexts.values())) {
                ((AutoCloseable) context).close();
            }
            cache.getClass().getMethod("reset").invoke(cache);
            return true;
        } catch (Exception | LinkageError e) {
            return false;
        }
    }
}
