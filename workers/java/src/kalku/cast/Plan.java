package kalku.cast;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import kalku.build.Module;
import kalku.build.Workspace;
import kalku.compile.Schema.Form;
import kalku.runner.Outcome;
import kalku.sites.Site;

/**
 * What the lead worker built, which it saves for the other workers.
 *
 * @param targets by key
 * @param bodies how many methods have a probe at their start
 * @param drivers by module whose tests can see a site, the folder of its framework's driver
 */
public record Plan(Map<Integer, Target> targets, int bodies, Map<String, String> drivers) implements Serializable {
    /** @param testers the ids of the modules whose tests could notice a change at the site */
    public record Target(Site site, Form form, List<String> testers) implements Serializable {}

    /** The files that have sites. */
    public List<String> files() {
        return targets.values().stream()
                .map(target -> target.site().file())
                .distinct()
                .toList();
    }

    /** The keys of sites in a set that also holds the keys of method bodies. */
    public List<Integer> reached(BitSet keys) {
        return keys.get(0, targets.size() + 1).stream().boxed().toList();
    }

    /** The sites whose wekufe would have given the original's value all through a test. */
    public List<Integer> inert(Outcome.Test test) {
        return switched(test.reached()).stream()
                .filter(key -> !test.changed().get(key) && !test.inChildren().get(key))
                .toList();
    }

    /** The sites among some keys that have a switch, and so a probe that sees their values. */
    public List<Integer> switched(BitSet keys) {
        return reached(keys).stream()
                .filter(key -> targets.get(key).form() == Form.SWITCHED)
                .toList();
    }

    /** The method bodies among some keys, by their place in kalku's list of units. */
    public List<Integer> entered(BitSet keys) {
        return keys.get(targets.size() + 1, targets.size() + 1 + bodies).stream()
                .boxed()
                .toList();
    }

    /** The folder of a module's rewritten classes. */
    public static Path schema(Workspace workspace, Module module) {
        return workspace
                .shared()
                .resolve("schema")
                .resolve(module.id().replace("%", "%25").replace("/", "%2F") + ".classes");
    }

    public void save(Workspace workspace) throws IOException {
        try (OutputStream file = Files.newOutputStream(workspace.shared().resolve("plan"));
                ObjectOutputStream out = new ObjectOutputStream(new BufferedOutputStream(file))) {
            out.writeObject(this);
        }
    }

    public static Plan load(Workspace workspace) throws IOException {
        try (InputStream file = Files.newInputStream(workspace.shared().resolve("plan"));
                ObjectInputStream in = new ObjectInputStream(new BufferedInputStream(file))) {
            return (Plan) in.readObject();
        } catch (ClassNotFoundException e) {
            throw new IOException(e);
        }
    }
}
