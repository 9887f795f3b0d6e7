package kalku.runner;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSigner;
import java.security.CodeSource;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.jar.Manifest;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The JVM's class path, read once and kept for all its class loaders. */
final class ClassPath {
    /** A class that each job defines anew. The manifest is null outside a jar. */
    record Entry(byte[] bytes, CodeSource source, Manifest manifest, List<Effect.Use> uses) {
        boolean isInJar() {
            return source.getLocation().getPath().endsWith(".jar");
        }
    }

    /** Test frameworks and what they need stay loaded: that is what keeps the JVM warm. */
    static final Pattern FRAMEWORK_JAR = Pattern.compile("(junit|junit-(jupiter|platform|vintage)[a-z-]*"
            + "|opentest4j|apiguardian-api|(java-)?hamcrest[a-z-]*|testng|jcommander|assertj-core|mockito-(core|inline)"
            + "|byte-buddy(-agent)?|objenesis)-\\d.*\\.jar");

    private static final ClassLoader SYSTEM = ClassLoader.getSystemClassLoader();

    private final Setup setup;
    private final ModulePath modulePath;
    private final Map<String, Optional<Entry>> entries = new ConcurrentHashMap<>();
    private final Map<String, List<URL>> services = new ConcurrentHashMap<>();
    private final Map<String, Optional<Manifest>> manifests = new ConcurrentHashMap<>();
    private final AtomicLong defined = new AtomicLong();

    ClassPath(Setup setup) {
        this.setup = setup;
        modulePath = new ModulePath(setup);
    }

    ModulePath modulePath() {
        return modulePath;
    }

    /** Empty for a class that all jobs share, or that does not exist. */
    Optional<Entry> find(String name, boolean patched) throws IOException {
        String file = name.replace('.', '/') + ".class";
        if (patched) {
            byte[] bytes = Files.readAllBytes(Path.of(setup.overlay(), file));
            return Optional.of(new Entry(bytes, sourceOf(file), null, Effect.of(bytes)));
        }
        Optional<Entry> entry = entries.get(name);
        if (entry == null) {
            entry = isJdkOrWorker(name) ? Optional.empty() : read(file);
            entries.put(name, entry);
        }
        return entry;
    }

    /** Drops the classes read so far, after the project was compiled again. */
    void forget() {
        entries.clear();
    }

    private static boolean isJdkOrWorker(String name) {
        return Stream.of("java.", "kalku.probe.", "kalku.record.", "kalku.runner.").anyMatch(name::startsWith);
    }

    private Optional<Entry> read(String file) throws IOException {
        URL url = SYSTEM.getResource(file);
        if (url == null || url.getProtocol().equals("jrt") || isOnBootPath(file)) {
            return Optional.empty();
        }
        CodeSource source;
        Manifest manifest = null;
        if (url.openConnection() instanceof JarURLConnection jar) {
            URL location = jar.getJarFileURL();
            if (FRAMEWORK_JAR.matcher(new File(location.getPath()).getName()).matches()) {
                return Optional.empty();
            }
            source = new CodeSource(location, (CodeSigner[]) null);
            if (!manifests.containsKey(location.getPath())) {
                manifests.put(location.getPath(), Optional.ofNullable(jar.getManifest()));
            }
            manifest = manifests.get(location.getPath()).orElse(null);
        } else {
            source = sourceOf(file);
        }
        try (InputStream in = url.openStream()) {
            byte[] bytes = in.readAllBytes();
            return Optional.of(new Entry(bytes, source, manifest, Effect.of(bytes)));
        }
    }

    /** Java agents put classes on the boot class path that must be defined only once. */
    private static boolean isOnBootPath(String file) {
        return ClassLoader.getPlatformClassLoader().getResource(file) != null;
    }

    /** The build's own folder for a class, where a test may look for other files, even if kalku rewrote the class. */
    private CodeSource sourceOf(String file) throws IOException {
        Path folder = Path.of(setup.overlay());
        for (URL url : Collections.list(SYSTEM.getResources(file))) {
            if (url.getProtocol().equals("file") && folder.toString().equals(setup.overlay())) {
                String path = Path.of(URI.create(url.toString())).toString();
                String root = path.substring(0, path.length() - file.length() - 1);
                folder = Path.of(setup.origins().getOrDefault(root, root));
            }
        }
        return new CodeSource(folder.toUri().toURL(), (CodeSigner[]) null);
    }

    /** Remembered, because frameworks search every jar for their services in every job. */
    List<URL> services(String resource) throws IOException {
        List<URL> urls = services.get(resource);
        if (urls == null) {
            urls = Collections.list(SYSTEM.getResources(resource));
            services.put(resource, urls);
        }
        return urls;
    }

    void countDefinition() {
        defined.incrementAndGet();
    }

    long defined() {
        return defined.get();
    }
}
