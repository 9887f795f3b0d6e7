package kalku.runner;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** What a class may do beyond its own fields, judged by the members that its constant pool names. */
public enum Effect {
    /** Reads files, which another process may be writing, or names one for an assertion library or the JDK to read. */
    READS("java/io/File(InputStream|Reader)\\..*|java/util/(zip/Zip|jar/Jar)File\\..*"
            + "|java/io/File\\.<init>.*|java/nio/file/(Path\\.of|Paths\\.get|FileSystem\\.getPath)\\(.*"
            + "|java/net/URLClassLoader\\.(<init>|newInstance).*"
            + "|java/io/File\\.(exists|is(File|Directory)|length|list.*|can(Read|Write|Execute)|lastModified)\\(.*"
            + "|java/util/Scanner\\.<init>\\(Ljava/n?io/.*(File|Path);.*|java/nio/file/Files\\..*"),

    /** Writes files, or uses the network or other processes. */
    WRITES("java/io/(File(OutputStream|Writer)|RandomAccessFile)\\..*"
            + "|java/io/File\\.(create.*|mkdirs?|delete.*|renameTo|set.*)\\(.*"
            + "|java/(io/Print(Stream|Writer)|util/Formatter)\\.<init>\\(Ljava/(lang/String|io/File);.*"
            + "|java/nio/file/Files\\.(write|create|delete|move|copy|set|new(Output|BufferedWriter|ByteChannel)).*"
            + "|java/nio/file/spi/.*|java/nio/channels/.*(File|Socket|Datagram)Channel\\..*"
            + "|java/net/(\\w*Socket|\\w*URLConnection|http/.*)\\..*|java/net/URL\\.(open.*|getContent.*)"
            + "|java/(sql/(DriverManager|Driver|Connection|\\w*Statement)|rmi/.*|util/prefs/.*)\\..*"
            + "|javax/imageio/ImageIO\\.write.*Ljava/io/File;.*|javax/xml/transform/stream/StreamResult\\..*File;.*"
            + "|java/util/logging/(File|Socket)Handler\\..*|javax/(net|sql|naming)/.*|com/sun/net/httpserver/.*"
            + "|java/lang/(ProcessBuilder\\..*|Runtime\\.exec.*|(System|Runtime)\\.load.*|foreign/Linker\\..*)"),

    /** Leaves something in the JVM that a new class loader does not replace. */
    JVM_WIDE("java/net/(ServerSocket|DatagramSocket|MulticastSocket)\\..*|com/sun/net/httpserver/Https?Server\\..*"
            + "|java/nio/channels/(\\w*ServerSocketChannel|DatagramChannel|FileLock)\\..*"
            + "|java/lang/(System|Runtime)\\.(load|setSecurityManager).*"
            + "|java/(net|security)/\\w+\\.(set\\w*(Default|Factory)|addProvider|insertProviderAt|removeProvider"
            + "|setProperty)\\(.*|javax/net/ssl/\\w+\\.setDefault.*"
            + "|java/util/logging/Logger\\.(addHandler|setLevel|setFilter|setUseParentHandlers)\\(.*"
            + "|java/rmi/registry/.*"),

    /** Registers or finds a JDBC driver, of which the JVM keeps one list. */
    DRIVERS("java/sql/DriverManager\\..*"),
    /** Registers an object for monitoring, as loggers and connection pools do. */
    MBEANS("javax/management/MBeanServer\\.registerMBean.*"),
    /** Reads from the class path, which holds compiled code, or runs the compiler. */
    INSPECTS("java/lang/(Class|ClassLoader|Module)\\.get(System)?Resource.*|javax/tools/.*"),
    /** Starts a process, or may find the project's source or classes on disk, where no switch is. */
    FINDS_CODE("java/lang/(ProcessBuilder\\..*|Runtime\\.exec.*|(System|Runtime)\\.load.*|foreign/Linker\\..*)"
            + "|java/net/URLClassLoader\\..*|javax/tools/.*|java/security/CodeSource\\.getLocation.*"
            + "|java/lang/module/ModuleFinder\\..*|java/util/spi/ToolProvider\\..*"),
    /** Lets tests share objects that no static field holds. */
    SHARES_OBJECTS("PER_CLASS|Lorg/junit/runners/Parameterized;|Lorg/junit/jupiter/params/ParameterizedClass;"
            + "|org/junit/jupiter/api/extension/ExtensionContext\\$Store|junit/framework/TestSuite");

    /** Text that may lead to code on disk. A part that the compiler joins at run time is the character 1. */
    private static final Pattern PLACE_OF_CODE =
            Pattern.compile("\\.java$|(^|[*\\x01])\\.(class|jar)$|\\*\\.\\{|java\\.class\\.path"
                    + "|(^|[/\\\\\\x01])(src|target|build|classes)($|[/\\\\])");

    private static final Pattern RESOURCES = Pattern.compile("src/(test|main)/resources(/|$)");

    private final Pattern names;

    Effect(String names) {
        this.names = Pattern.compile(names);
    }

    /** An effect that counts once the code has resolved the owner, a class of the JDK. With no owner, always. */
    record Use(String owner, Effect effect) {}

    static List<Use> of(byte[] classFile) throws IOException {
        ConstantPool pool = ConstantPool.of(classFile);
        List<Use> uses = new ArrayList<>();
        for (String text : pool.strings()) {
            if (text.contains("junit/") || text.startsWith("PER_")) {
                SHARES_OBJECTS.addIfNamed(text, "", uses);
            }
        }
        if (pool.literals().stream().anyMatch(Effect::mayLeadToCode)) {
            uses.add(new Use("", FINDS_CODE));
        }
        for (ConstantPool.Called method : pool.methods()) {
            String owner = method.owner();
            if (owner.startsWith("java") && !owner.startsWith("java/lang/Str") || owner.startsWith("com/sun/")) {
                String member = owner + "." + method.name() + method.descriptor();
                for (Effect effect : List.of(READS, WRITES, JVM_WIDE, DRIVERS, MBEANS, INSPECTS, FINDS_CODE)) {
                    effect.addIfNamed(member, owner.replace('/', '.'), uses);
                }
            }
        }
        return uses;
    }

    private static boolean mayLeadToCode(String text) {
        return PLACE_OF_CODE.matcher(RESOURCES.matcher(text).replaceAll("")).find();
    }

    private void addIfNamed(String name, String owner, List<Use> uses) {
        if (names.matcher(name).matches()) {
            uses.add(new Use(owner, this));
        }
    }
}
