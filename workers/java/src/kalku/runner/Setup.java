package kalku.runner;

import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * The first message to a test JVM, and the first after each new build.
 *
 * @param properties system properties that the build sets once the JVM is up
 * @param origins by folder of rewritten classes, the folder that they should seem to come from
 * @param modules the folders that hold the module of the tests; empty where the build uses only the class path
 * @param dependencies the tests' class path as the build has it, in which required modules are found
 * @param arguments those that the JVM was started with
 * @param classBudget how many classes the JVM may define before it is replaced
 */
public record Setup(
        int sites,
        String driver,
        Map<String, String> settings,
        Map<String, String> properties,
        String overlay,
        Map<String, String> origins,
        List<String> modules,
        List<String> dependencies,
        List<String> arguments,
        long classBudget)
        implements Serializable {}
