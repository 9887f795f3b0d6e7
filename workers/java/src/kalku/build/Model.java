package kalku.build;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * What the build tool said of the project, in the lead worker's run of it.
 *
 * @param modules those that a change to the files in scope can affect, each after those it depends on
 * @param roles for files in scope that are not main code: "test", "profile NAME" or "sourceSet NAME"
 */
public record Model(List<Module> modules, Map<Path, String> roles) {
    /** Why a file is not measured, and the setting that would measure it, which may be empty. */
    public record Gap(String detail, String fix) {}

    /** Where the Maven extension and the Gradle script read the scope and write their descriptions. */
    static Path folder(Workspace workspace) {
        return workspace.shared().resolve("model");
    }

    public static Model read(Workspace workspace) throws IOException {
        Path folder = folder(workspace);
        String leadTree = Files.readString(folder.resolve("tree"));
        String leadTemporary = Files.readString(folder.resolve("tmp"));
        // The build ran in the lead's folders, and this worker has its own.
        UnaryOperator<String> relocate = text ->
                text.replace(leadTree, workspace.tree().toString()).replace(leadTemporary, Workspace.temporaryFolder());
        List<Module> found = new ArrayList<>();
        for (Path file : Folders.files(folder, ".properties")) {
            found.add(new Description(file, relocate, workspace).module());
        }
        // A module sees itself and all that its dependencies see, so it sees more modules than any of them.
        Comparator<Module> byDepth = Comparator.comparingLong(
                module -> found.stream().filter(module::sees).count());
        Map<Path, String> roles = new HashMap<>();
        for (String line : Files.readAllLines(folder.resolve("roles"))) {
            String[] roleAndFile = line.split("\t", 2);
            roles.put(Path.of(roleAndFile[1]), roleAndFile[0]);
        }
        return new Model(
                found.stream().sorted(byDepth.thenComparing(Module::id)).toList(), roles);
    }

    public boolean isTest(Path file) {
        return "test".equals(roles.get(file))
                || modules.stream().anyMatch(module -> module.test().holds(file));
    }

    /** For a file that is neither a test nor under a module's main source roots. */
    public Gap whyNotBuilt(Path file) {
        String[] role = roles.getOrDefault(file, "").split(" ", 2);
        return switch (role[0]) {
            case "profile" ->
                new Gap(
                        "the Maven profile " + role[1] + " is off",
                        "add \"-P" + role[1] + "\" to java.build_args in .kalku.toml");
            case "sourceSet" -> new Gap("it is in the source set " + role[1] + ", and only main is mutated", "");
            default -> new Gap("it is not among the main sources of any module", "");
        };
    }
}
