package kalku.worker;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import kalku.build.Dependents;
import kalku.build.Folders;
import kalku.build.Module;
import kalku.build.UserError;
import kalku.build.Workspace;
import kalku.cast.Plan;
import kalku.compile.Compilation;
import kalku.compile.Javac;
import kalku.compile.Plugins;
import kalku.compile.Schema;
import kalku.sites.Body;
import kalku.sites.Site;

/** The lead worker's build: mutant schemata for each module with sites, and a driver for each that tests them. */
final class Planner {
    private static final Pattern FRAMEWORK_JAR = Pattern.compile(
            "(junit(-platform-[a-z]+)?|testng|opentest4j|apiguardian-api|hamcrest(-core)?)-\\d.*\\.jar");

    private final Workspace workspace;
    private final List<Module> modules;
    private final Javac javac;
    private final Map<Integer, Map.Entry<Integer, Site>> inFoundOrder = new TreeMap<>();

    Planner(Workspace workspace, List<Module> modules, Javac javac) {
        this.workspace = workspace;
        this.modules = modules;
        this.javac = javac;
    }

    /** The number is the site's place in the {@link SiteIndex}. */
    void add(int key, int number, Site site) {
        inFoundOrder.put(number, Map.entry(key, site));
    }

    Plan build(List<Body> traced) throws IOException {
        Map<Integer, Plan.Target> targets = new HashMap<>();
        Set<String> testers = new HashSet<>();
        Map<String, String> drivers = new HashMap<>();
        for (Module module : modules) {
            Map<Integer, Site> sites = new LinkedHashMap<>();
            inFoundOrder.values().stream()
                    .filter(each -> owner(each.getValue().file()) == module)
                    .forEach(each -> sites.put(each.getKey(), each.getValue()));
            Map<Integer, Body> bodies = new HashMap<>();
            for (int i = 0; i < traced.size(); i++) {
                if (owner(traced.get(i).file()) == module) {
                    bodies.put(inFoundOrder.size() + 1 + i, traced.get(i));
                }
            }
            // It may hold the build of an earlier run.
            Folders.empty(Plan.schema(workspace, module));
            if (sites.isEmpty() && bodies.isEmpty()) {
                continue;
            }
            Map<Integer, Schema.Form> forms = new Schema(
                            new Compilation(javac, module.main(), workspace.classes()), workspace.tree(), sites, bodies)
                    .compile(Plan.schema(workspace, module));
            // A constant's value also reaches the tests of modules that only have a copy of it.
            Dependents dependents = Dependents.of(module, modules);
            List<String> ofCode = testers(tester -> tester.sees(module));
            List<String> ofConstants = testers(tester -> tester.sees(module) || dependents.areRunBy(tester));
            testers.addAll(ofCode);
            sites.forEach((key, site) -> targets.put(
                    key, new Plan.Target(site, forms.get(key), site.constant() == null ? ofCode : ofConstants)));
        }
        targets.values().forEach(target -> testers.addAll(target.testers()));
        for (Module module : modules) {
            if (testers.contains(module.id())) {
                drivers.put(module.id(), driver(module).toString());
            }
        }
        return new Plan(targets, traced.size(), drivers);
    }

    private List<String> testers(Predicate<Module> canNotice) {
        return modules.stream()
                .filter(module -> !module.tests().classes().isEmpty() && canNotice.test(module))
                .map(Module::id)
                .toList();
    }

    private Module owner(String file) {
        return Module.owner(modules, workspace.tree().resolve(file));
    }

    private Path driver(Module module) throws IOException {
        List<Path> jars = module.tests().classPath().stream()
                .filter(jar ->
                        FRAMEWORK_JAR.matcher(jar.getFileName().toString()).matches())
                .toList();
        if (module.tests().framework().isEmpty() || jars.isEmpty()) {
            throw new UserError(module.describe() + " has test classes, such as "
                    + module.tests().classes().get(0)
                    + ", but no test framework; add JUnit or TestNG to its test dependencies");
        }
        return new Plugins(javac, workspace).compile(module.tests().framework(), jars);
    }
}
