package kalku.runner;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Enumeration;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Defines the classes of the project and its libraries anew, so that every static initialiser runs again. In a pair of
 * these one defines the libraries, and can stay while the other, with the project, is replaced.
 */
final class FreshLoader extends URLClassLoader {
    static {
        registerAsParallelCapable();
    }

    private final ClassPath classPath;
    private final Set<String> patched;
    private final boolean holdsLibraries;
    private final Collection<Class<?>> classes = new ConcurrentLinkedQueue<>();
    private final Collection<Effect.Use> uses = new ConcurrentLinkedQueue<>();
    private final Set<Effect> effects = EnumSet.noneOf(Effect.class);
    private final Set<String> resolved = ConcurrentHashMap.newKeySet();
    private final Set<String> borrowed = ConcurrentHashMap.newKeySet();
    /** The other of a pair, or null. */
    private volatile FreshLoader partner;

    FreshLoader(ClassPath classPath, Set<String> patched) {
        this(classPath, patched, false);
    }

    private FreshLoader(ClassPath classPath, Set<String> patched, boolean holdsLibraries) {
        super(new URL[0], getSystemClassLoader());
        this.classPath = classPath;
        this.patched = patched;
        this.holdsLibraries = holdsLibraries;
    }

    /** Returns the project's loader of a new pair. */
    static FreshLoader paired(ClassPath classPath) {
        return new FreshLoader(classPath, Set.of(), true).withNewPartner();
    }

    /** Whether the libraries would work with another copy of the project, as they are not linked to this one. */
    boolean canRenew() {
        return partner != null && partner.borrowed.stream().allMatch(name -> partner.findLoadedClass(name) == null);
    }

    /** Returns a new loader of the project, with the same libraries. */
    FreshLoader renewed() {
        return partner.withNewPartner();
    }

    private FreshLoader withNewPartner() {
        FreshLoader project = new FreshLoader(classPath, Set.of());
        project.partner = this;
        partner = project;
        return project;
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        resolved.add(name);
        synchronized (getClassLoadingLock(name)) {
            Class<?> loaded = findLoadedClass(name);
            if (loaded != null) {
                return loaded;
            }
            try {
                ClassPath.Entry entry =
                        classPath.find(name, patched.contains(name)).orElse(null);
                if (entry == null) {
                    // A framework may have generated it in the libraries' loader.
                    Class<?> generated = partner == null || holdsLibraries ? null : partner.findLoadedClass(name);
                    return generated == null ? getParent().loadClass(name) : generated;
                }
                if (partner == null || entry.isInJar() == holdsLibraries) {
                    return define(name, entry);
                }
                borrowed.add(name);
                return partner.loadClass(name);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    /** How the JDK loads a class of a named module, such as a provider of a service. */
    @Override
    protected Class<?> findClass(String module, String name) {
        try {
            Class<?> found = loadClass(name, false);
            return Objects.equals(found.getModule().getName(), module) ? found : null;
        } catch (ClassNotFoundException e) {
            return null;
        }
    }

    @Override
    protected URL findResource(String module, String name) throws IOException {
        return module == null ? null : classPath.modulePath().resource(module, name);
    }

    private Class<?> define(String name, ClassPath.Entry entry) {
        int dot = name.lastIndexOf('.');
        if (dot > 0 && entry.manifest() != null && !classPath.modulePath().holds(name.substring(0, dot))) {
            describePackage(name.substring(0, dot), entry);
        }
        Class<?> defined = defineClass(name, entry.bytes(), 0, entry.bytes().length, entry.source());
        classes.add(defined);
        uses.addAll(entry.uses());
        classPath.countDefinition();
        return defined;
    }

    /** Libraries read their version from their package. */
    private synchronized void describePackage(String name, ClassPath.Entry entry) {
        if (getDefinedPackage(name) == null) {
            definePackage(name, entry.manifest(), null);
        }
    }

    @Override
    public Enumeration<URL> getResources(String name) throws IOException {
        return name.startsWith("META-INF/services/")
                ? Collections.enumeration(classPath.services(name))
                : super.getResources(name);
    }

    Collection<Class<?>> classes() {
        return classes;
    }

    /** The effects of the code that has run. Before code first calls into a class, the JVM asks this loader for it. */
    Set<Effect> effects() {
        synchronized (effects) {
            uses.removeIf(use -> {
                if (use.owner().isEmpty() || resolved.contains(use.owner())) {
                    effects.add(use.effect());
                }
                return effects.contains(use.effect());
            });
            if (partner != null && !holdsLibraries) {
                effects.addAll(partner.effects());
            }
            return EnumSet.copyOf(effects);
        }
    }
}
