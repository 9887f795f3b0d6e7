package kalku.cast;

import java.io.IOException;
import java.io.InputStream;
import java.lang.module.InvalidModuleDescriptorException;
import java.lang.module.ModuleDescriptor;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/** Writes the {@code provides} clauses of modules as files in META-INF/services, which work on the class path. */
final class Services {
    private Services() {}

    static void write(List<Path> classPath, Path output) throws IOException {
        Path folder = Files.createDirectories(output.resolve("META-INF/services"));
        List<URL> urls = new ArrayList<>();
        for (Path entry : classPath) {
            urls.add(entry.toUri().toURL());
        }
        try (URLClassLoader loader =
                new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
            for (URL descriptor : Collections.list(loader.findResources("module-info.class"))) {
                for (ModuleDescriptor.Provides provides : provided(descriptor)) {
                    List<String> providers = provides.providers().stream()
                            .filter(name -> isMadeByConstructor(name, loader))
                            .toList();
                    // ServiceLoader ignores a provider that another file has already named.
                    Files.write(
                            folder.resolve(provides.service()),
                            providers,
                            StandardOpenOption.CREATE,
                            StandardOpenOption.APPEND);
                }
            }
        }
    }

    private static Set<ModuleDescriptor.Provides> provided(URL descriptor) throws IOException {
        try (InputStream in = descriptor.openStream()) {
            return ModuleDescriptor.read(in).provides();
        } catch (InvalidModuleDescriptorException e) {
            // Such a library can only be on the build's class path, where its descriptor is ignored too.
            return Set.of();
        }
    }

    /** On the class path, ServiceLoader never calls a static method {@code provider}. No code of the class runs. */
    private static boolean isMadeByConstructor(String name, ClassLoader loader) {
        try {
            return !Modifier.isStatic(
                    loader.loadClass(name).getMethod("provider").getModifiers());
        } catch (NoSuchMethodException e) {
            return true;
        } catch (ClassNotFoundException | LinkageError e) {
            return false;
        }
    }
}
