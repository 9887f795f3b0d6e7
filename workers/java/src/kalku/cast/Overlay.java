package kalku.cast;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import kalku.build.Folders;
import kalku.compile.Patcher;
import kalku.sites.Site;

/**
 * The folder at the front of the tests' class path, which holds the classes of a wekufe from the slow path. The
 * latest wekufe's classes are only moved aside for other casts, since kalku alternates it with its control.
 */
final class Overlay {
    private final Path folder;
    private final Path aside;
    private final Patcher patcher;
    private Site compiled;
    private boolean compiledPlain;
    private Optional<String> complaint = Optional.empty();
    private Set<String> classes = Set.of();
    private boolean shown;

    /** The folder must be empty. */
    Overlay(Path folder, Patcher patcher) {
        this.folder = folder;
        this.aside = folder.resolveSibling("overlay-aside");
        this.patcher = patcher;
    }

    /** Puts a wekufe's classes in the folder, unless the compiler complains of it. */
    Optional<String> show(Site site, boolean plain) throws IOException, InterruptedException {
        if (site != compiled || plain != compiledPlain) {
            hide();
            compiled = null;
            Folders.empty(aside);
            complaint = patcher.compile(site, plain, aside);
            classes = Set.copyOf(Folders.classNames(aside));
            compiled = site;
            compiledPlain = plain;
        }
        if (!shown && complaint.isEmpty()) {
            Files.delete(folder);
            Files.move(aside, folder);
            shown = true;
        }
        return complaint;
    }

    void hide() throws IOException {
        if (shown) {
            Files.move(folder, aside);
            Files.createDirectory(folder);
            shown = false;
        }
    }

    /** The names of the classes that are in the folder now. */
    Set<String> classes() {
        return shown ? classes : Set.of();
    }
}
