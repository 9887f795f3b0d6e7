package kalku.maven;

import java.io.File;
import java.io.IOException;
import java.io.Reader;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.maven.artifact.Artifact;
import org.apache.maven.artifact.DependencyResolutionRequiredException;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.Dependency;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.cli.CommandLineUtils;
import org.eclipse.aether.RepositoryException;
import org.eclipse.aether.RepositorySystem;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.collection.CollectRequest;
import org.eclipse.aether.resolution.DependencyRequest;
import org.eclipse.aether.util.filter.DependencyFilterUtils;

/** Writes down how the compiler plugin and Surefire would treat a module, for kalku.build.Description to read. */
final class Describer {
    private static final List<String> FAILSAFE_INCLUDES = List.of("IT*", "*IT", "*ITCase");

    private final MavenSession session;
    private final MavenProject project;
    private final RepositorySystem repositories;
    private final TestRun run;
    private final Properties out = new Properties();
    private final List<String> otherSourceSets = new ArrayList<>();

    /** The run is null for a module whose tests are skipped. */
    Describer(MavenSession session, MavenProject project, TestRun run, RepositorySystem repositories) {
        this.run = run;
        this.session = session;
        this.project = project;
        this.repositories = repositories;
    }

    Properties describe() throws IOException, RepositoryException, DependencyResolutionRequiredException {
        // The last plugin to run left the dependencies narrowed to its own scope.
        project.setArtifactFilter(artifact -> true);
        out.put("tool", "maven");
        out.put("directory", project.getBasedir().getPath());
        out.put("run.directory", project.getBasedir().getPath());
        String classes = project.getBuild().getOutputDirectory();
        String testClasses = project.getBuild().getTestOutputDirectory();
        put("main.outputs", mainOutputs(classes));
        put("test.outputs", testOutputs(testClasses));
        put("main.roots", project.getCompileSourceRoots());
        put("test.roots", project.getTestCompileSourceRoots());
        out.put("main.classes", classes);
        out.put("test.classes", testClasses);
        put("inputs", inputs());
        compilers("main", "compile", project.getCompileClasspathElements());
        compilers("test", "testCompile", project.getTestClasspathElements());
        put("others", otherSourceSets);
        put("run.classPath", project.getTestClasspathElements());
        if (run != null) {
            out.put("task", run.task());
            selection(run.configuration());
            jvm(run.configuration());
            framework(run.configuration());
        }
        return out;
    }

    private List<String> mainOutputs(String classes) {
        Stream<Artifact> attached = project.getAttachedArtifacts().stream()
                .filter(artifact -> artifact.getType().equals("jar"));
        Stream<String> jars = Stream.concat(Stream.of(project.getArtifact()), attached)
                .map(Artifact::getFile)
                .filter(Objects::nonNull)
                .map(File::getPath);
        return Stream.concat(Stream.of(classes), jars).toList();
    }

    private List<String> testOutputs(String testClasses) {
        Stream<String> jars = project.getAttachedArtifacts().stream()
                .filter(artifact -> artifact.getType().equals("test-jar"))
                .map(artifact -> artifact.getFile().getPath());
        return Stream.concat(Stream.of(testClasses), jars).toList();
    }

    private List<String> inputs() {
        List<String> inputs = new ArrayList<>(List.of(inProject("src")));
        inputs.addAll(project.getCompileSourceRoots());
        inputs.addAll(project.getTestCompileSourceRoots());
        project.getResources().forEach(resource -> inputs.add(inProject(resource.getDirectory())));
        project.getTestResources().forEach(resource -> inputs.add(inProject(resource.getDirectory())));
        for (MavenProject parent = project.getParent(); parent != null; parent = parent.getParent()) {
            File installed = new File(
                    session.getLocalRepository().getBasedir(),
                    session.getLocalRepository().pathOf(parent.getArtifact()));
            inputs.add(Objects.requireNonNullElse(parent.getFile(), installed).getPath());
        }
        return inputs;
    }

    /** A further execution that adds other sources to the same classes folder is a source set of its own. */
    private void compilers(String name, String goal, List<String> classPath) throws RepositoryException {
        List<Configuration> executions = Configuration.of(session, project, "maven-compiler-plugin", goal);
        compiler(
                name + ".",
                executions.isEmpty()
                        ? new Configuration(session, project, Configuration.copy(null))
                        : executions.get(0),
                classPath);
        for (int i = 1; i < executions.size(); i++) {
            Configuration execution = executions.get(i);
            List<String> roots = execution.list("compileSourceRoots");
            if (!roots.isEmpty()
                    && !execution.isTrue("multiReleaseOutput")
                    && execution.text("outputDirectory").isEmpty()) {
                String prefix = name + i + ".";
                otherSourceSets.add(name + i);
                put(prefix + "roots", roots.stream().map(this::inProject).toList());
                out.put(prefix + "classes", out.get(name + ".classes"));
                out.put(prefix + "outputs", out.get(name + ".outputs"));
                compiler(prefix, execution, classPath);
            }
        }
    }

    private void compiler(String prefix, Configuration plugin, List<String> classPath) throws RepositoryException {
        List<String> options = new ArrayList<>();
        String release = level(plugin, prefix, "Release");
        for (String name : release.isEmpty() ? List.of("Source", "Target") : List.of("Release")) {
            if (!level(plugin, prefix, name).isEmpty()) {
                options.addAll(List.of("--" + name.toLowerCase(), level(plugin, prefix, name)));
            }
        }
        if (plugin.isTrue("parameters", "maven.compiler.parameters")) {
            options.add("-parameters");
        }
        if (plugin.isTrue("enablePreview", "maven.compiler.enablePreview")) {
            options.add("--enable-preview");
        }
        options.addAll(plugin.list("compilerArgs"));
        options.add(plugin.text("compilerArgument"));
        put(prefix + "options", options);
        put(prefix + "classPath", classPath);
        out.put(prefix + "encoding", plugin.text("encoding", "encoding", "project.build.sourceEncoding"));

        List<String> processors = new ArrayList<>();
        for (Configuration path : plugin.children("annotationProcessorPaths")) {
            String name = path.text("groupId") + ":" + path.text("artifactId");
            processors.addAll(resolve(
                    name + ":" + (path.text("version").isEmpty() ? managedVersion(name) : path.text("version"))));
        }
        if (!plugin.text("proc", "maven.compiler.proc").equals("none")) {
            put(prefix + "processors", processors.isEmpty() ? classPath : processors);
        }
    }

    /** The release, source or target of the Java language, which tests may have their own of. */
    private static String level(Configuration plugin, String prefix, String name) {
        String ofTests = prefix.startsWith("test") ? plugin.text("test" + name, "maven.compiler.test" + name) : "";
        return ofTests.isEmpty() ? plugin.text(name.toLowerCase(), "maven.compiler." + name.toLowerCase()) : ofTests;
    }

    private String managedVersion(String name) {
        return project.getManagedVersionMap().get(name + ":jar").getVersion();
    }

    private void selection(Configuration surefire) throws IOException {
        String folder = surefire.text("testClassesDirectory");
        out.put("run.classes", folder.isEmpty() ? project.getBuild().getTestOutputDirectory() : inProject(folder));
        List<String> named = surefire.list("test", run.isFailsafe() ? "it.test" : "test");
        List<String> includes = named.isEmpty() ? patterns(surefire, "includes") : named;
        put("run.includes", includes.isEmpty() && run.isFailsafe() ? FAILSAFE_INCLUDES : includes);
        put("run.excludes", named.isEmpty() ? patterns(surefire, "excludes") : List.of());
        out.put("run.order", surefire.text("runOrder", run.property("runOrder")));
        out.put(
                "run.isolated",
                String.valueOf(surefire.text("reuseForks", "reuseForks").equals("false")));
        for (Configuration property : surefire.children("properties")) {
            if (property.name().equals("configurationParameters")) {
                load("setting.", new StringReader(property.value()));
            }
        }
        out.put("setting.kalku.groups", surefire.text("groups", "groups"));
        out.put("setting.kalku.excludedGroups", surefire.text("excludedGroups", "excludedGroups"));
        out.put(
                "setting.kalku.suiteFiles",
                String.join(
                        ",",
                        surefire.list("suiteXmlFiles", run.property("suiteXmlFiles")).stream()
                                .map(this::inProject)
                                .toList()));
    }

    private List<String> patterns(Configuration surefire, String parameter) throws IOException {
        List<String> patterns = new ArrayList<>(surefire.list(parameter, run.property(parameter)));
        for (String file : surefire.list(parameter + "File", run.property(parameter + "File"))) {
            Files.readAllLines(Path.of(inProject(file))).stream()
                    .filter(line -> !line.strip().startsWith("#"))
                    .forEach(patterns::add);
        }
        return patterns;
    }

    private void jvm(Configuration surefire) throws IOException {
        List<String> arguments = new ArrayList<>();
        if (!surefire.text("enableAssertions", "enableAssertions").equals("false")) {
            arguments.add("-ea");
        }
        try {
            arguments.addAll(List.of(CommandLineUtils.translateCommandline(
                    surefire.text("argLine", "argLine").replaceAll("\\s", " "))));
        } catch (Exception e) {
            throw new IOException("Surefire's argLine: " + e.getMessage(), e);
        }
        put("run.jvmArguments", arguments);
        out.put("run.allowsModulePath", String.valueOf(allowsModulePath(surefire)));
        out.put("run.directory", inProject(surefire.text("workingDirectory")));
        surefire.children("environmentVariables").forEach(each -> out.put("env." + each.name(), each.value()));
        out.put("property.basedir", project.getBasedir().getPath());
        out.put("property.localRepository", session.getLocalRepository().getBasedir());
        for (String file : surefire.list("systemPropertiesFile", run.property("systemPropertiesFile"))) {
            load("property.", Files.newBufferedReader(Path.of(inProject(file))));
        }
        for (String parameter : List.of("systemProperties", "systemPropertyVariables")) {
            surefire.children(parameter).forEach(each -> out.put("property." + each.name(), each.value()));
        }
        session.getUserProperties().forEach((name, value) -> out.put("property." + name, value));
    }

    /** Surefire has used the module path since 2.21, and only in a JVM of its own. */
    private boolean allowsModulePath(Configuration surefire) {
        return !String.valueOf(run.plugin().getVersion()).matches("2\\.(1?\\d|20)(\\..*)?")
                && !surefire.text("useModulePath", run.property("useModulePath")).equals("false")
                && !surefire.text("forkCount", "forkCount").equals("0");
    }

    /** Surefire brings the launcher, and the engine where a project lists only the API. */
    private void framework(Configuration surefire) throws RepositoryException, DependencyResolutionRequiredException {
        List<String> classPath = new ArrayList<>(project.getTestClasspathElements());
        for (Artifact artifact : project.getArtifacts()) {
            if (surefire.list("classpathDependencyExcludes")
                    .contains(artifact.getGroupId() + ":" + artifact.getArtifactId())) {
                classPath.remove(artifact.getFile().getPath());
            }
        }
        surefire.list("additionalClasspathElements", "maven.test.additionalClasspath")
                .forEach(each -> classPath.add(inProject(each)));
        Optional<String> platform = version("org.junit.platform:junit-platform-commons");
        if (platform.isPresent()) {
            out.put("run.framework", "platform");
            addUnlessPresent("org.junit.platform:junit-platform-launcher", platform, classPath);
            addUnlessPresent(
                    "org.junit.jupiter:junit-jupiter-engine",
                    version("org.junit.jupiter:junit-jupiter-api"),
                    classPath);
            for (Dependency engine : run.plugin().getDependencies()) {
                if (engine.getArtifactId().endsWith("-engine")) {
                    addUnlessPresent(
                            engine.getGroupId() + ":" + engine.getArtifactId(),
                            Optional.of(engine.getVersion()),
                            classPath);
                }
            }
        } else if (version("org.testng:testng").isPresent()) {
            out.put("run.framework", "testng");
        } else if (version("junit:junit").isPresent()) {
            out.put("run.framework", "junit4");
        }
        put("run.classPath", classPath);
    }

    /** Fetches what only a run of the tests by Maven needs, for a machine that has no network by then. */
    void fetchRunner() throws RepositoryException {
        String version = run.plugin().getVersion();
        String provider =
                switch (out.getProperty("run.framework", "")) {
                    case "platform" -> "junit-platform";
                    case "testng" -> "testng";
                    default -> "junit4";
                };
        resolve(run.plugin().getKey() + ":" + version);
        // Before 2.22, Surefire had no provider for the JUnit Platform.
        if (!provider.equals("junit-platform") || !version.matches("2\\.(1?\\d|2[01])(\\..*)?")) {
            resolve("org.apache.maven.surefire:surefire-" + provider + ":" + version);
        }
    }

    private void addUnlessPresent(String name, Optional<String> wanted, List<String> classPath)
            throws RepositoryException {
        if (wanted.isPresent() && version(name).isEmpty()) {
            classPath.addAll(resolve(name + ":" + wanted.get()));
        }
    }

    private Optional<String> version(String name) {
        return project.getArtifacts().stream()
                .filter(artifact -> name.equals(artifact.getGroupId() + ":" + artifact.getArtifactId()))
                .map(Artifact::getVersion)
                .findFirst();
    }

    private List<String> resolve(String coordinates) throws RepositoryException {
        var root = new org.eclipse.aether.graph.Dependency(new DefaultArtifact(coordinates), "runtime");
        CollectRequest collect = new CollectRequest(List.of(root), List.of(), project.getRemoteProjectRepositories());
        DependencyRequest request = new DependencyRequest(collect, DependencyFilterUtils.classpathFilter("runtime"));
        return repositories.resolveDependencies(session.getRepositorySession(), request).getArtifactResults().stream()
                .map(result -> result.getArtifact().getFile().getPath())
                .toList();
    }

    private String inProject(String path) {
        return project.getBasedir().toPath().resolve(path).toString();
    }

    private void load(String prefix, Reader source) throws IOException {
        try (source) {
            Properties properties = new Properties();
            properties.load(source);
            properties.forEach((name, value) -> out.put(prefix + name, value));
        }
    }

    private void put(String key, List<String> items) {
        out.put(key, String.join("\n", items));
    }
}
