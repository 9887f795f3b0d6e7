package kalku.build;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Runs Maven or Gradle, to compile the modules that can see the files in scope and to describe them in a {@link Model}.
 *
 * @param command what starts the tool in the project's folder
 */
public record BuildTool(boolean maven, List<String> command) {
    /** Builds a plug-in of the worker against some jars, and returns the folder of its classes. */
    public interface PluginCompiler {
        Path compile(String name, List<Path> jars) throws IOException;
    }

    private static final String PACKAGED = "packaged";
    private static final int LINES_SHOWN = 25;
    /** javac recurses once for each call of a chain, and frames are larger without the optimising compiler. */
    private static final String DEEP_STACK = "-Xss32m";

    private static final String QUICK_START = "-XX:TieredStopAtLevel=1 " + DEEP_STACK;
    private static final Pattern MAVEN_HOME = Pattern.compile("Maven home: (.*)");
    private static final Pattern MAVEN_ADVICE = Pattern.compile(
            "\\[ERROR] *(-> \\[Help|To see the full|Re-run Maven|For more info|\\[Help|After correcting|mvn <|$).*");

    public String name() {
        return maven ? "Maven" : "Gradle";
    }

    /** The files and folders through which the user configures the tool for all projects. They need not exist. */
    public List<Path> userSettings() {
        Path user = Path.of(System.getProperty("user.home"));
        Path gradle = user.resolve(System.getenv().getOrDefault("GRADLE_USER_HOME", ".gradle"));
        return maven
                ? List.of(user.resolve(".m2/settings.xml"), user.resolve(".mavenrc"))
                : Stream.of("gradle.properties", "init.gradle", "init.gradle.kts", "init.d")
                        .map(gradle::resolve)
                        .toList();
    }

    public void build(Workspace workspace, List<String> files, PluginCompiler plugins)
            throws IOException, InterruptedException {
        Path model = Model.folder(workspace);
        List<String> options = options(workspace, model, files, plugins);
        if (workspace.install()) {
            options.add("-Dkalku.fetch=true");
        }
        try {
            run(workspace, with(options, compileGoal(workspace)));
        } catch (UserError e) {
            // Packaging takes time, so it is done only when compiling fails: a module may need the jar of another.
            if (!Files.exists(model.resolve("has-siblings"))) {
                throw e;
            }
            Files.writeString(model.resolve(PACKAGED), "");
            run(workspace, with(options, compileGoal(workspace)));
        }
    }

    String compileGoal(Workspace workspace) {
        return maven ? orPackage(workspace, "process-test-classes") : ":kalkuDescribe";
    }

    String testGoal(Workspace workspace) {
        return maven ? orPackage(workspace, "test") : ":kalkuTest";
    }

    private static String orPackage(Workspace workspace, String phase) {
        return Files.exists(Model.folder(workspace).resolve(PACKAGED)) ? "package" : phase;
    }

    static List<String> with(List<String> first, String... more) {
        return Stream.concat(first.stream(), Stream.of(more)).toList();
    }

    /** The options that load the worker's plug-in into the tool. It reads and writes its files in {@code model}. */
    List<String> options(Workspace workspace, Path model, List<String> files, PluginCompiler plugins)
            throws IOException, InterruptedException {
        Files.createDirectories(model);
        Files.writeString(model.resolve("tree"), workspace.tree().toString());
        Files.writeString(model.resolve("tmp"), Workspace.temporaryFolder());
        Files.write(
                model.resolve("scope"),
                files.stream()
                        .map(file -> workspace.tree().resolve(file).toString())
                        .toList());
        List<String> options = new ArrayList<>(List.of("-Dkalku.model=" + model));
        options.addAll(workspace.settings().buildArgs());
        if (maven) {
            options.add("-Dkalku.failsafe=" + workspace.settings().failsafe());
            options.addAll(List.of("-B", "-q", "-Dmaven.ext.class.path=" + mavenExtension(workspace, plugins)));
        } else {
            Path script = workspace.home().resolve("plugins/gradle/describe.gradle");
            options.add("-Dkalku.tasks=" + String.join(",", workspace.settings().testTasks()));
            options.addAll(List.of("--no-daemon", "--console=plain", "-q", "-Dorg.gradle.configuration-cache=false"));
            options.addAll(List.of("-Dorg.gradle.configureondemand=false", "--init-script", script.toString()));
        }
        return options;
    }

    /** Every Maven 3 has the interfaces that the extension needs, so it is compiled against the first Maven found. */
    private Path mavenExtension(Workspace workspace, PluginCompiler plugins) throws IOException, InterruptedException {
        Path note = workspace.cache().resolve("maven-home");
        String known = Files.exists(note) ? new String(Files.readAllBytes(note), StandardCharsets.UTF_8) : "";
        if (!new File(known, "bin/m2.conf").exists()) {
            Matcher home = MAVEN_HOME.matcher(run(workspace, List.of("-B", "--version")));
            if (!home.find()) {
                throw new UserError("`" + String.join(" ", command)
                        + " --version` names no Maven home; set java.command to Maven 3.6 or newer");
            }
            known = home.group(1).strip();
            Files.writeString(note, known);
        }
        return plugins.compile("maven", Folders.files(Path.of(known, "lib").toRealPath(), ".jar"));
    }

    static ProcessBuilder process(Workspace workspace, List<String> line) {
        ProcessBuilder builder = workspace.process(line, workspace.project()).redirectErrorStream(true);
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        // The run is too short for the optimising compiler to pay. This variable reaches Gradle's daemon too.
        String options = QUICK_START + " \"-Djava.io.tmpdir=" + Workspace.temporaryFolder() + "\"";
        builder.environment().merge("JAVA_TOOL_OPTIONS", options, (users, ours) -> ours + " " + users);
        // Maven compiles on the main thread, whose stack only the command line sets.
        builder.environment().merge("MAVEN_OPTS", DEEP_STACK, (users, ours) -> ours + " " + users);
        return builder;
    }

    private String run(Workspace workspace, List<String> arguments) throws IOException, InterruptedException {
        List<String> line = new ArrayList<>(command);
        line.addAll(arguments);
        ProcessBuilder builder = process(workspace, line);
        // A pipe would stay open for as long as any daemon that the build started.
        Path log = workspace.scratch().resolve("build.log");
        Process process = builder.redirectOutput(log.toFile()).start();
        process.getOutputStream().close();
        int status = process.waitFor();
        String output = new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
        if (status != 0) {
            List<String> shown = new ArrayList<>(command);
            shown.addAll(workspace.settings().buildArgs());
            shown.add(maven ? arguments.get(arguments.size() - 1) : "testClasses");
            throw new UserError("`" + String.join(" ", shown) + "` could not compile the project and its tests; fix"
                    + " that first, or change the command with java.command or java.build_args:\n"
                    + complaint(output, workspace.tree()));
        }
        return output;
    }

    private static String complaint(String output, Path tree) {
        String plain = output.replaceAll("\u001b\\[[0-9;]*m", "").replace(tree + "/", "");
        // A verbose compiler or plugin may have filled pages before Maven's first error.
        return plain.substring(Math.max(0, plain.indexOf("[ERROR]")))
                .lines()
                .filter(line -> !line.isBlank()
                        && !line.matches("(WARNING:|Picked up) .*")
                        && !MAVEN_ADVICE.matcher(line).matches())
                .limit(LINES_SHOWN)
                .collect(Collectors.joining("\n"));
    }
}
