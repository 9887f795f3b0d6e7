package kalku.runner;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.EnumSet;
import java.util.Set;
import java.util.regex.Pattern;

/** What a class may do beyond its own fields, judged by the members that its constant pool names. */
public enum Trait {
    /** Uses files, the network or other processes. */
    OUTSIDE("java/io/(File(InputStream|OutputStream|Reader|Writer)|RandomAccessFile)\\..*"
            + "|java/io/File\\.(exists|is(File|Directory)|length|list.*|can(Read|Write|Execute)|create.*|mkdirs?"
            + "|delete.*|renameTo|set.*|lastModified)\\(.*"
            + "|java/(io/Print(Stream|Writer)|util/Formatter)\\.<init>\\(Ljava/(lang/String|io/File);.*"
            + "|java/util/Scanner\\.<init>\\(Ljava/n?io/.*(File|Path);.*"
            + "|java/nio/file/(Files|FileSystems|spi/.*)\\..*|java/nio/channels/.*(File|Socket|Datagram)Channel\\..*"
            + "|java/net/(\\w*Socket|\\w*URLConnection|http/.*)\\..*|java/net/URL\\.(open.*|getContent.*)"
            + "|java/(sql/(DriverManager|Driver|Connection)|rmi/.*|util/prefs/.*|util/(zip/Zip|jar/Jar)File)\\..*"
            + "|java/util/logging/(File|Socket)Handler\\..*|javax/(net|sql|naming)/.*|com/sun/net/httpserver/.*"
            + "|java/lang/(ProcessBuilder\\..*|Runtime\\.exec.*|(System|Runtime)\\.load.*|foreign/Linker\\..*)"),

    /** Leaves something in the JVM that a new class loader does not replace. */
    JVM_WIDE("java/net/(ServerSocket|DatagramSocket|MulticastSocket)\\..*|com/sun/net/httpserver/Https?Server\\..*"
            + "|java/nio/channels/(\\w*ServerSocketChannel|DatagramChannel|FileLock)\\..*"
            + "|java/lang/(System|Runtime)\\.(load|setSecurityManager).*|java/sql/DriverManager\\..*"
            + "|java/(net|security)/\\w+\\.(set\\w*(Default|Factory)|addProvider|insertProviderAt|removeProvider"
            + "|setProperty)\\(.*|javax/net/ssl/\\w+\\.setDefault.*|javax/management/MBeanServer\\.registerMBean.*"
            + "|java/util/logging/Logger\\.(addHandler|setLevel|setFilter|setUseParentHandlers)\\(.*"
            + "|java/rmi/registry/.*"),

    /** Lets tests share objects that no static field holds. */
    SHARES_OBJECTS("PER_CLASS|Lorg/junit/runners/Parameterized;|Lorg/junit/jupiter/params/ParameterizedClass;"
            + "|org/junit/jupiter/api/extension/ExtensionContext\\$Store|junit/framework/TestSuite");

    private static final int UTF8 = 1;
    private static final int METHOD = 10;
    private static final int INTERFACE_METHOD = 11;

    private final Pattern names;

    Trait(String names) {
        this.names = Pattern.compile(names);
    }

    /** Reads the constant pool, whose layout is in section 4.4 of the JVM specification. */
    static Set<Trait> of(byte[] classFile) throws IOException {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(classFile));
        in.skipNBytes(8);
        int count = in.readUnsignedShort();
        int[] tags = new int[count];
        int[] first = new int[count];
        int[] second = new int[count];
        String[] texts = new String[count];
        for (int i = 1; i < count; i++) {
            tags[i] = in.readUnsignedByte();
            switch (tags[i]) {
                case UTF8 -> texts[i] = in.readUTF();
                case 7, 8, 16, 19, 20 -> first[i] = in.readUnsignedShort();
                case 15 -> in.skipNBytes(3);
                case 5, 6 -> {
                    in.skipNBytes(8);
                    i++;
                }
                default -> {
                    first[i] = in.readUnsignedShort();
                    second[i] = in.readUnsignedShort();
                }
            }
        }
        Set<Trait> traits = EnumSet.noneOf(Trait.class);
        for (int i = 1; i < count; i++) {
            if (tags[i] == UTF8 && (texts[i].contains("junit/") || texts[i].startsWith("PER_"))) {
                SHARES_OBJECTS.addIfNamed(texts[i], traits);
            } else if (tags[i] == METHOD || tags[i] == INTERFACE_METHOD) {
                String owner = texts[first[first[i]]];
                if (owner.startsWith("java") && !owner.startsWith("java/lang/Str") || owner.startsWith("com/sun/")) {
                    String member = owner + "." + texts[first[second[i]]] + texts[second[second[i]]];
                    OUTSIDE.addIfNamed(member, traits);
                    JVM_WIDE.addIfNamed(member, traits);
                }
            }
        }
        return traits;
    }

    private void addIfNamed(String name, Set<Trait> traits) {
        if (names.matcher(name).matches()) {
            traits.add(this);
        }
    }
}
