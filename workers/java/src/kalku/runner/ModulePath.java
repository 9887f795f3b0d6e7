package kalku.runner;

import java.io.IOException;
import java.lang.module.Configuration;
import java.lang.module.FindException;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.lang.module.ModuleReader;
import java.lang.module.ModuleReference;
import java.net.URL;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import jdk.internal.module.Modules;
import kalku.build.Folders;

/**
 * Gives a class loader the named modules that the build would put on the module path. Their classes are still read
 * from the class path; the modules decide what may be accessed, and which services and resources are found.
 */
final class ModulePath {
    private static final Pattern OPTION = Pattern.compile("--add-(opens|exports|reads)[= ]([^/= ]+)/?([^= ]*)=(\\S+)");
    private static final String UNNAMED = "ALL-UNNAMED";

    /** A module with its folders or its jar. */
    private static final class Found extends ModuleReference {
        final List<Path> places;

        Found(ModuleDescriptor descriptor, List<Path> places) {
            super(descriptor, null);
            this.places = places;
        }

        @Override
        public ModuleReader open() throws IOException {
            Path last = places.get(places.size() - 1);
            return ModuleFinder.of(last).findAll().iterator().next().open();
        }
    }

    private record Finder(Map<String, Found> found) implements ModuleFinder {
        @Override
        public Optional<ModuleReference> find(String name) {
            return Optional.ofNullable(found.get(name));
        }

        @Override
        public Set<ModuleReference> findAll() {
            return Set.copyOf(found.values());
        }
    }

    private final Setup setup;
    private final Map<String, Found> required = new LinkedHashMap<>();
    private final Set<String> packages = new HashSet<>();
    private Configuration configuration;
    private Set<String> testPackages;

    ModulePath(Setup setup) {
        this.setup = setup;
    }

    boolean holds(String packageName) {
        return packages.contains(packageName);
    }

    URL resource(String module, String name) throws IOException {
        for (Path place : required.get(module).places) {
            for (URL url : Collections.list(ClassLoader.getSystemResources(name))) {
                if (url.getPath().contains(place.toFile().toURI().toURL().getPath())) {
                    return url;
                }
            }
        }
        return null;
    }

    /** Must come before the loader defines a class. */
    void defineIn(ClassLoader loader) throws IOException {
        if (setup.modules().isEmpty()) {
            return;
        }
        if (configuration == null) {
            resolve();
        }
        ModuleLayer layer = ModuleLayer.boot().defineModules(configuration, name -> loader);
        // The test framework and the switch are on the class path.
        layer.modules().forEach(Modules::addReadsAllUnnamed);
        java.lang.Module tests = layer.findModule(required.keySet().iterator().next()).orElseThrow();
        testPackages.forEach(name -> Modules.addOpensToAllUnnamed(tests, name));
        OPTION.matcher(String.join(" ", setup.arguments())).results().forEach(option -> {
            for (String target : option.group(4).split(",")) {
                layer.findModule(option.group(2))
                        .ifPresent(source -> grant(option.group(1), source, option.group(3), target, layer));
            }
        });
    }

    /** The JVM has ignored such an option, since it names a module that did not exist yet. */
    private static void grant(String what, java.lang.Module source, String name, String target, ModuleLayer layer) {
        if (!what.equals("reads") && !source.getPackages().contains(name)) {
            return;
        }
        if (target.equals(UNNAMED) && what.equals("opens")) {
            Modules.addOpensToAllUnnamed(source, name);
        } else if (target.equals(UNNAMED) && what.equals("exports")) {
            Modules.addExportsToAllUnnamed(source, name);
        }
        layer.findModule(target).ifPresent(other -> {
            switch (what) {
                case "opens" -> Modules.addOpens(source, name, other);
                case "exports" -> Modules.addExports(source, name, other);
                default -> Modules.addReads(source, other);
            }
        });
    }

    private void resolve() throws IOException {
        List<Path> own = setup.modules().stream().map(Path::of).toList();
        Path declaring = own.stream()
                .filter(folder -> Files.exists(folder.resolve("module-info.class")))
                .findFirst()
                .orElseThrow();
        // Tests with no module of their own are patched into that of the code.
        List<Path> places = own.subList(0, own.indexOf(declaring) + 1);
        testPackages = packagesIn(own.subList(0, 1));
        Set<String> all = packagesIn(places);
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(declaring.resolve("module-info.class")));
        Found tests = new Found(ModuleDescriptor.read(bytes, () -> all), places);
        testPackages.retainAll(tests.descriptor().packages());
        require(tests, dependencies());
        required.values().forEach(module -> packages.addAll(module.descriptor().packages()));
        // The JDK's modules are those of the running JVM.
        Configuration jdk = ModuleLayer.boot().configuration();
        configuration = jdk.resolve(new Finder(required), ModuleFinder.of(), required.keySet());
    }

    private void require(Found module, Map<String, Found> available) {
        ModuleDescriptor descriptor = module.descriptor();
        if (required.putIfAbsent(descriptor.name(), module) != null) {
            return;
        }
        for (Found other : available.values()) {
            ModuleDescriptor offered = other.descriptor();
            if (descriptor.requires().stream().anyMatch(it -> it.name().equals(offered.name()))
                    || offered.provides().stream().anyMatch(it -> descriptor.uses().contains(it.service()))) {
                require(other, available);
            }
        }
    }

    private Map<String, Found> dependencies() {
        Map<String, Found> found = new LinkedHashMap<>();
        for (Path entry : setup.dependencies().stream().map(Path::of).toList()) {
            if (Files.isDirectory(entry) && !Files.exists(entry.resolve("module-info.class"))) {
                continue;
            }
            try {
                for (ModuleReference module : ModuleFinder.of(entry).findAll()) {
                    ModuleDescriptor descriptor = module.descriptor();
                    // A test framework's classes stay in the JVM's own loader, so its module only lends its name.
                    if (ClassPath.FRAMEWORK_JAR.matcher(entry.getFileName().toString()).matches()) {
                        descriptor = ModuleDescriptor.newModule(descriptor.name()).build();
                    }
                    found.putIfAbsent(descriptor.name(), new Found(descriptor, List.of(entry)));
                }
            } catch (FindException e) {
                // A jar that cannot be a module is on the build's class path too.
            }
        }
        return found;
    }

    private static Set<String> packagesIn(List<Path> folders) throws IOException {
        Set<String> names = new HashSet<>();
        for (Path folder : folders) {
            for (String name : Folders.classNames(folder)) {
                if (name.contains(".") && !name.startsWith("META-INF.")) {
                    names.add(name.substring(0, name.lastIndexOf('.')));
                }
            }
        }
        return names;
    }
}
