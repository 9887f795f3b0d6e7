package kalku.build;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import kalku.build.Module.SourceSet;

/**
 * The source sets that may hold a copy of a module's constant: its main code, and all that is compiled against
 * that, directly or through others.
 *
 * @param sourceSets each comes after those that it is compiled against
 */
public record Dependents(List<SourceSet> sourceSets) {
    public static Dependents of(Module owner, List<Module> modules) {
        List<SourceSet> all =
                modules.stream().flatMap(module -> module.sourceSets().stream()).toList();
        List<SourceSet> found = new ArrayList<>(List.of(owner.main()));
        for (int i = 0; i < found.size(); i++) {
            for (SourceSet each : all) {
                if (found.get(i).isOn(each.classPath()) && !found.contains(each)) {
                    found.add(each);
                }
            }
        }
        List<SourceSet> ordered = new ArrayList<>(List.of(owner.main()));
        Set<SourceSet> visited = new HashSet<>(ordered);
        found.forEach(each -> addAfterDependencies(each, found, visited, ordered));
        return new Dependents(ordered);
    }

    private static void addAfterDependencies(
            SourceSet sources, List<SourceSet> among, Set<SourceSet> visited, List<SourceSet> ordered) {
        if (visited.add(sources)) {
            among.stream()
                    .filter(other -> other.isOn(sources.classPath()))
                    .forEach(other -> addAfterDependencies(other, among, visited, ordered));
            ordered.add(sources);
        }
    }

    /** Whether a module's tests run classes of any of these source sets. */
    public boolean areRunBy(Module tester) {
        return sourceSets.stream().anyMatch(each -> each.isOn(tester.tests().classPath()));
    }
}
