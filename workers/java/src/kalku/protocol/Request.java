package kalku.protocol;

import java.util.List;
import java.util.Map;

/** A message from kalku. docs/protocol.md gives the meaning of each field. */
public interface Request {
    /** Reads one line of the worker's input. */
    static Request parse(String line) {
        Map<?, ?> fields = (Map<?, ?>) Json.read(line);
        String type = (String) fields.get("type");
        return switch (type) {
            case "hello" -> Records.fromJson(fields, Hello.class);
            case "prepare" -> Records.fromJson(fields, Prepare.class);
            case "update" -> Records.fromJson(fields, Update.class);
            case "sites" -> Records.fromJson(fields, Sites.class);
            case "build" -> Records.fromJson(fields, Build.class);
            case "suite" -> Records.fromJson(fields, Reply.Suite.class);
            case "test" -> Records.fromJson(fields, Reply.Test.class);
            case "cast" -> Records.fromJson(fields, Cast.class);
            case "baseline" -> Records.fromJson(fields, Baseline.class);
            case "plain" -> Records.fromJson(fields, Plain.class);
            case "witness" -> Records.fromJson(fields, Witness.class);
            default -> new Bare(type);
        };
    }

    /** A request that has no fields, such as {@code reset} or {@code abort}, or one that is not known. */
    record Bare(String type) implements Request {}

    record Hello(
            int worker,
            boolean lead,
            String tree,
            String project,
            String scratch,
            String shared,
            String cache,
            Settings settings,
            boolean install,
            int memoryLimitMb)
            implements Request {
        public Hello {
            settings = settings == null ? new Settings(List.of(), List.of(), false, List.of()) : settings;
        }
    }

    /** The keys of the [java] table that the worker reads. The others decide its command line. */
    record Settings(List<String> buildArgs, List<String> jvmArgs, boolean failsafe, List<String> testTasks) {}

    record Prepare(List<String> files) implements Request {}

    record Update(List<String> edited, String before) implements Request {}

    record Sites(List<String> files, List<String> spells) implements Request {}

    record Build(List<Site> sites, List<Reply.Unit> units) implements Request {}

    /** @param data the site's place in the worker's reply to {@code sites} */
    record Site(int key, int data) {}

    /** @param loop null for a control, which has no loop guard */
    record Cast(Site site, List<Site> others, List<String> tests, boolean inOrder, boolean control, Loop loop)
            implements Request {}

    record Baseline(List<String> skip) implements Request {}

    /** @param offered null unless that test alone is to run */
    record Plain(List<String> only, List<String> skip, Reply.Offered offered) implements Request {}

    /** @param sealed null where no process can be sealed */
    record Witness(Site site, List<String> tests, double ms, Sealed sealed) implements Request {}

    record Sealed(List<String> command) {}

    record Loop(long steps, double ms) {}
}
