package kalku.build;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Runs Maven or Gradle once, to compile the modules that can see the files in scope and to describe them. */
public final class BuildTool {
    /** Builds a plug-in of the worker against some jars, and returns the folder of its classes. */
    public interface PluginCompiler {
        Path compile(String name, List<Path> jars) throws IOException;
    }

    private static final int LINES_SHOWN = 25;
    /** Quickly compiled code has larger frames, and javac recurses once for each call of a chain. */
    private static final String DEEP_STACK = "-Xss32m";

    private static final String QUICK_START = "-XX:TieredStopAtLevel=1 " + DEEP_STACK;
    private static final Pattern MAVEN_HOME = Pattern.compile("Maven home: (.*)");
    private static final Pattern MAVEN_ADVICE = Pattern.compile(
            "\\[ERROR] *(-> \\[Help|To see the full|Re-run Maven|For more info|\\[Help|After correcting|mvn <|$).*");

    private final Workspace workspace;
    private final boolean maven;
    private final List<String> command;

    /** The tool is "maven" or "gradle". */
    public BuildTool(Workspace workspace, String tool, List<String> command) {
        this.workspace = workspace;
        this.maven = tool.equals("maven");
        this.command = command;
    }

    public String name() {
        return maven ? "Maven" : "Gradle";
    }

    public void build(List<String> files, PluginCompiler plugins) throws IOException, InterruptedException {
        Path model = Files.createDirectories(workspace.shared().resolve("model"));
        Files.writeString(model.resolve("tree"), workspace.tree().toString());
        Files.write(
                model.resolve("scope"),
                files.stream()
                        .map(file -> workspace.tree().resolve(file).toString())
                        .toList());
        List<String> arguments = new ArrayList<>(List.of("-Dkalku.model=" + model));
        arguments.addAll(workspace.setting("build_args"));
        if (maven) {
            arguments.addAll(
                    List.of("-B", "-q", "-Dmaven.ext.class.path=" + mavenExtension(plugins), "process-test-classes"));
        } else {
            Path script = workspace.home().resolve("plugins/gradle/describe.gradle");
            arguments.addAll(List.of("--no-daemon", "--console=plain", "-q", "-Dorg.gradle.configuration-cache=false"));
            arguments.addAll(List.of(
                    "-Dorg.gradle.configureondemand=false", "--init-script", script.toString(), ":kalkuDescribe"));
        }
        run(arguments);
    }

    /** Any Maven 3 has the interfaces that it needs, so it is compiled against the first one met. */
    private Path mavenExtension(PluginCompiler plugins) throws IOException, InterruptedException {
        Path known = workspace.cache().resolve("maven-home");
        if (!Files.exists(known) || !Files.isDirectory(Path.of(Files.readString(known), "lib"))) {
            Matcher home = MAVEN_HOME.matcher(run(List.of("-B", "--version")));
            if (!home.find()) {
                throw new UserError("`" + String.join(" ", command)
                        + " --version` names no Maven home; set java.command to Maven 3.6 or newer");
            }
            Files.writeString(known, home.group(1).strip());
        }
        return plugins.compile(
                "maven", Folders.files(Path.of(Files.readString(known), "lib").toRealPath(), ".jar"));
    }

    private String run(List<String> arguments) throws IOException, InterruptedException {
        List<String> line = new ArrayList<>(command);
        line.addAll(arguments);
        ProcessBuilder builder = workspace.process(line, workspace.project()).redirectErrorStream(true);
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        // The run is too short for the optimising compiler to pay. This variable reaches Gradle's daemon too.
        builder.environment().merge("JAVA_TOOL_OPTIONS", QUICK_START, (users, ours) -> ours + " " + users);
        // Maven compiles on the main thread, whose stack only the command line sets.
        builder.environment().merge("MAVEN_OPTS", DEEP_STACK, (users, ours) -> ours + " " + users);
        Process process = builder.start();
        process.getOutputStream().close();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.waitFor() != 0) {
            throw new UserError(
                    name() + " could not compile the project and its tests; fix that first, or give it the options"
                            + " it needs in java.build_args:\n" + complaint(output));
        }
        return output;
    }

    private String complaint(String output) {
        return output.replaceAll("\u001b\\[[0-9;]*m", "")
                .replace(workspace.tree() + "/", "")
                .lines()
                .filter(line -> !line.isBlank()
                        && !line.matches("(WARNING:|Picked up) .*")
                        && !MAVEN_ADVICE.matcher(line).matches())
                .limit(LINES_SHOWN)
                .collect(Collectors.joining("\n"));
    }

    /** The modules that the lead's build described, each after those it depends on. */
    public static List<Module> modules(Workspace workspace) throws IOException {
        Path model = workspace.shared().resolve("model");
        String leadTree = Files.readString(model.resolve("tree"));
        List<Module> found = new ArrayList<>();
        for (Path file : Folders.files(model, ".properties")) {
            found.add(new Description(file, leadTree, workspace).module());
        }
        // A module sees all that its dependencies see, and itself.
        Comparator<Module> byDepth = Comparator.comparingLong(
                module -> found.stream().filter(module::sees).count());
        return found.stream().sorted(byDepth.thenComparing(Module::id)).toList();
    }
}
