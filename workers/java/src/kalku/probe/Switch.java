package kalku.probe;

/**
 * The run-time side of the mutant schemata, which the rewritten code calls. It turns one wekufe on, records coverage
 * and infection (where a wekufe would give another value), and ends runaway loops. Keys count from 1; 0 is no wekufe.
 */
public final class Switch {
    /** Unwinds the project's code when a cast is aborted or loops. */
    public static final class Halt extends Error {
        private static final long serialVersionUID = 1;

        Halt() {
            super("ended by kalku", null, false, false);
        }
    }

    private static final long STEPS_BETWEEN_CHECKS = 10_000;

    private static boolean[] active;
    private static long[] runs;
    private static boolean[] reached;
    private static boolean[] changed;
    private static Relay relay;
    private static long steps;
    private static long deadline;
    private static volatile long checkAt = Long.MAX_VALUE;
    private static volatile boolean halted;
    private static volatile boolean looped;

    // In a JVM that a test starts, nothing calls activate, so the state comes from the relay file.
    static {
        relay = Relay.find();
        int[] state = relay.read();
        allocate(state[0], state[1]);
    }

    private Switch() {}

    /** Begins a run with one wekufe on, here and in the JVMs that its tests start, and with the others on here. */
    public static void activate(int sites, int key, Iterable<Integer> others) {
        Relay.find().write(sites, key);
        relay = null;
        allocate(sites, key);
        for (int other : others) {
            active[other] = true;
        }
        halted = false;
        looped = false;
        checkAt = Long.MAX_VALUE;
    }

    private static void allocate(int sites, int key) {
        active = new boolean[sites + 1];
        active[key] = true;
        runs = new long[sites + 1];
        reached = new boolean[sites + 1];
        changed = new boolean[sites + 1];
    }

    /** Turns the wekufe off, so that whatever still runs after the verdict behaves as the original. */
    public static void deactivate() {
        active = new boolean[active.length];
    }

    /** Starts counting steps from 0. Code that passes both limits is ended as a runaway loop. */
    public static void guard(long maxSteps, long maxNanos) {
        steps = 0;
        deadline = System.nanoTime() + maxNanos;
        if (!halted) {
            checkAt = maxSteps;
        }
    }

    /** Lets code run again after the guard has ended it. */
    public static void restart(long maxSteps) {
        halted = false;
        looped = false;
        guard(maxSteps, 0);
    }

    public static void halt() {
        halted = true;
        checkAt = 0;
    }

    public static boolean looped() {
        return looped;
    }

    public static long steps() {
        return steps;
    }

    /** How often a site has run with its wekufe on. */
    public static long runs(int key) {
        return runs[key];
    }

    /** The live flags by key, for the runner to read and clear. */
    public static boolean[] reached() {
        return reached;
    }

    public static boolean[] changed() {
        return changed;
    }

    public static void step() {
        if (++steps >= checkAt) {
            check();
        }
    }

    private static void check() {
        if (!halted && System.nanoTime() - deadline < 0) {
            checkAt = steps + STEPS_BETWEEN_CHECKS;
            return;
        }
        looped |= !halted;
        halt();
        throw new Halt();
    }

    /** Whether this site's wekufe is on. */
    public static boolean on(int key) {
        return on(key, true);
    }

    /** Notes that a site or a method's body ran. The keys of bodies follow those of sites. */
    public static void enter(int key) {
        if (!reached[key]) {
            reached[key] = true;
            if (relay != null) {
                relay.report(key);
            }
        }
    }

    private static boolean on(int key, boolean differs) {
        step();
        enter(key);
        if (differs) {
            changed[key] = true;
        }
        if (!active[key]) {
            return false;
        }
        runs[key]++;
        return differs;
    }

    public static boolean flip(int key, boolean value) {
        return value != on(key);
    }

    public static int next(int key, int value) {
        return on(key) ? value + 1 : value;
    }

    public static long next(int key, long value) {
        return on(key) ? value + 1 : value;
    }

    public static String empty(int key, String value) {
        return on(key) ? "" : value;
    }

    // The overloads promote operands as the operators do. `<` and `<=` differ only when the sides are equal.

    public static boolean lt(int key, long a, long b) {
        return a < b != on(key, a == b);
    }

    public static boolean lt(int key, float a, float b) {
        return a < b != on(key, a == b);
    }

    public static boolean lt(int key, double a, double b) {
        return a < b != on(key, a == b);
    }

    public static boolean le(int key, long a, long b) {
        return a <= b != on(key, a == b);
    }

    public static boolean le(int key, float a, float b) {
        return a <= b != on(key, a == b);
    }

    public static boolean le(int key, double a, double b) {
        return a <= b != on(key, a == b);
    }

    public static boolean gt(int key, long a, long b) {
        return lt(key, b, a);
    }

    public static boolean gt(int key, float a, float b) {
        return lt(key, b, a);
    }

    public static boolean gt(int key, double a, double b) {
        return lt(key, b, a);
    }

    public static boolean ge(int key, long a, long b) {
        return le(key, b, a);
    }

    public static boolean ge(int key, float a, float b) {
        return le(key, b, a);
    }

    public static boolean ge(int key, double a, double b) {
        return le(key, b, a);
    }
}
