package kalku.sites;

import com.sun.source.tree.AssertTree;
import com.sun.source.tree.BinaryTree;
import com.sun.source.tree.ClassTree;
import com.sun.source.tree.ExpressionTree;
import com.sun.source.tree.IdentifierTree;
import com.sun.source.tree.MemberSelectTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.NewClassTree;
import com.sun.source.tree.ParameterizedTypeTree;
import com.sun.source.tree.ParenthesizedTree;
import com.sun.source.tree.StatementTree;
import com.sun.source.tree.ThrowTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.Tree.Kind;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.TreePath;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import kalku.sites.Site.Change;

/** The rules for sites that nobody would write a test for. They go by the names that Java code conventionally uses. */
final class Noise {
    private static final Pattern LOGGER =
            Pattern.compile("(?i:_?log|\\w*logger|LoggerFactory|LogManager|LogFactory)|\\w+_LOG|[a-z]\\w*Log");
    private static final Pattern LOGGING =
            Pattern.compile("trace|debug|info|warn|warning|error|fatal|severe|config|fine[rs]?t?"
                    + "|log[a-z]*|entering|exiting|throwing|(trace|debug|info|warn|error)[fv]"
                    + "|at[A-Z]\\w+|is\\w+Enabled|isLoggable"
                    + "|getLog(ger)?|[vdiwe]");
    private static final Pattern THROWABLE = Pattern.compile("\\w*(Exception|Error|Throwable)");
    private static final Pattern CHECK =
            Pattern.compile("requireNonNull|no[nt]Null|check(Argument|State|NotNull)|verifyNotNull");
    private static final Set<String> CHECKERS = Set.of("Preconditions", "Validate", "Assert", "Verify");
    private static final Pattern SIZED =
            Pattern.compile("Array(List|Deque)|Vector|Hashtable|String(Builder|Buffer|Writer)"
                    + "|(Linked|Concurrent|Identity|Weak)?Hash(Map|Set)"
                    + "|ByteArrayOutputStream|CharArrayWriter|PriorityQueue"
                    + "|BitSet|ensureCapacity|new(Linked)?Hash(Map|Set)");
    private static final Pattern RELEASES = Pattern.compile("close(Quietly|Silently)?|(quiet|\\w*[sS]afe)Close");
    private static final Set<String> LOCKS = Set.of("lock", "unlock", "lockInterruptibly", "unlockRead", "unlockWrite");

    private Noise() {}

    /** The name of the rule that covers a site, or null. For a call, the path ends at the call. */
    static String rule(ParsedFile parsed, TreePath path, Change change) {
        Tree node = path.getLeaf();
        if (isInLogging(path)) {
            return "logging";
        }
        if (change.spell().equals("call")) {
            MethodInvocationTree call = (MethodInvocationTree) node;
            String method = lastName(call.getMethodSelect());
            if (RELEASES.matcher(method).matches()) {
                return "release";
            }
            if (method.equals("ensureCapacity") || method.equals("trimToSize")) {
                return "capacity";
            }
            return LOCKS.contains(method) ? "locking" : null;
        }
        if (isInText(path) && isMessage(parsed, path)) {
            return "message";
        }
        boolean isNumber = node.getKind() == Kind.INT_LITERAL || node.getKind() == Kind.LONG_LITERAL;
        return isNumber || change.spell().equals("arithmetic") ? numberRule(path) : null;
    }

    private static String numberRule(TreePath path) {
        TreePath value = path;
        while (value.getParentPath().getLeaf() instanceof BinaryTree
                || value.getParentPath().getLeaf() instanceof ParenthesizedTree) {
            value = value.getParentPath();
        }
        Tree user = value.getParentPath().getLeaf();
        List<? extends ExpressionTree> arguments = arguments(user);
        int index = arguments.indexOf(value.getLeaf());
        boolean isText = ParsedFile.has(value.getLeaf(), node -> node.getKind() == Kind.STRING_LITERAL);
        if (index == 0 && !isText && SIZED.matcher(callee(user)).matches()) {
            return "capacity";
        }
        if (user instanceof VariableTree field && field.getName().contentEquals("serialVersionUID")) {
            return "serial-version";
        }
        return Hashing.holds(path) ? "hash-seed" : null;
    }

    private static boolean isInLogging(TreePath path) {
        for (Tree node : path) {
            if (node instanceof MethodInvocationTree call && logs(call)) {
                return true;
            }
        }
        return false;
    }

    /** Follows a chain such as {@code log.atInfo().addKeyValue(k, v).log()} down to the logger. */
    private static boolean logs(MethodInvocationTree call) {
        if (!(call.getMethodSelect() instanceof MemberSelectTree select)) {
            return false;
        }
        ExpressionTree receiver = select.getExpression();
        String method = select.getIdentifier().toString();
        return method.equals("printStackTrace") && call.getArguments().isEmpty()
                || LOGGING.matcher(method).matches()
                        && LOGGER.matcher(
                                        receiver instanceof MethodInvocationTree
                                                ? callee(receiver)
                                                : lastName(receiver))
                                .matches()
                || receiver instanceof MethodInvocationTree inner && logs(inner);
    }

    /** Whether it is a string, or goes into one that is joined with {@code +}. */
    private static boolean isInText(TreePath path) {
        for (Tree node : path) {
            if (node instanceof StatementTree) {
                break;
            }
            if (isText(node)) {
                return true;
            }
        }
        return false;
    }

    static boolean isText(Tree node) {
        return node.getKind() == Kind.STRING_LITERAL
                || node.getKind() == Kind.PLUS
                        && node instanceof BinaryTree sum
                        && (isText(sum.getRightOperand()) || isText(sum.getLeftOperand()));
    }

    private static boolean isMessage(ParsedFile parsed, TreePath path) {
        Span literal = parsed.span(path.getLeaf());
        for (TreePath at = path; ; at = at.getParentPath()) {
            Tree node = at.getLeaf();
            if (node instanceof ThrowTree
                    || node instanceof NewClassTree
                            && THROWABLE.matcher(callee(node)).matches()) {
                return true;
            }
            if (node instanceof AssertTree check) {
                return check.getDetail() != null && parsed.span(check.getDetail()).contains(literal);
            }
            if (node instanceof MethodInvocationTree call
                    && isCheck(call)
                    && call.getArguments().size() > 1
                    && parsed.span(call.getArguments().get(1)).start() <= literal.start()) {
                return true;
            }
            if (node instanceof StatementTree) {
                return Statements.callsConstructor(node) && isInThrowable(at);
            }
        }
    }

    private static boolean isCheck(MethodInvocationTree call) {
        return CHECK.matcher(callee(call)).matches()
                || call.getMethodSelect() instanceof MemberSelectTree select
                        && CHECKERS.contains(lastName(select.getExpression()));
    }

    private static boolean isInThrowable(TreePath path) {
        for (Tree node : path) {
            if (node instanceof ClassTree type) {
                return type.getExtendsClause() != null
                        && THROWABLE.matcher(lastName(type.getExtendsClause())).matches();
            }
        }
        return false;
    }

    private static List<? extends ExpressionTree> arguments(Tree node) {
        if (node instanceof NewClassTree creation) {
            return creation.getArguments();
        }
        return node instanceof MethodInvocationTree call ? call.getArguments() : List.of();
    }

    private static String callee(Tree node) {
        return lastName(
                node instanceof NewClassTree creation
                        ? creation.getIdentifier()
                        : ((MethodInvocationTree) node).getMethodSelect());
    }

    /** The {@code c} of {@code a.b.c} or {@code a.c<T>}; empty for what is not a name. */
    static String lastName(Tree node) {
        if (node instanceof ParameterizedTypeTree generic) {
            return lastName(generic.getType());
        }
        if (node instanceof MemberSelectTree select) {
            return select.getIdentifier().toString();
        }
        return node instanceof IdentifierTree name ? name.getName().toString() : "";
    }
}
