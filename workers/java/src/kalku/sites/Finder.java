package kalku.sites;

import com.sun.source.tree.AnnotationTree;
import com.sun.source.tree.BinaryTree;
import com.sun.source.tree.BlockTree;
import com.sun.source.tree.CaseTree;
import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompoundAssignmentTree;
import com.sun.source.tree.ExpressionStatementTree;
import com.sun.source.tree.IfTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.ReturnTree;
import com.sun.source.tree.StatementTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.UnaryTree;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.TreePath;
import com.sun.source.util.TreePathScanner;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import kalku.sites.Site.Change;

/** Walks a file and lists its sites, outer ones first. */
public final class Finder extends TreePathScanner<Void, Void> {
    private final String file;
    private final ParsedFile parsed;
    private final Expressions expressions;
    private final Statements statements;
    private final Arithmetic arithmetic;
    private final List<Site> sites = new ArrayList<>();

    private Finder(String file, ParsedFile parsed) {
        this.file = file;
        this.parsed = parsed;
        expressions = new Expressions(parsed);
        statements = new Statements(parsed);
        arithmetic = new Arithmetic(parsed);
    }

    public static List<Site> find(String file, ParsedFile parsed) {
        Finder finder = new Finder(file, parsed);
        finder.scan(parsed.tree(), null);
        return finder.sites;
    }

    @Override
    public Void visitAnnotation(AnnotationTree node, Void unused) {
        return null;
    }

    @Override
    public Void visitMethod(MethodTree node, Void unused) {
        // Leaves out the default of an annotation's element, which has no sites just as annotations have none.
        return scan(node.getBody(), null);
    }

    @Override
    public Void visitCase(CaseTree node, Void unused) {
        statements.arm(getCurrentPath()).ifPresent(change -> add(change, getCurrentPath()));
        return super.visitCase(node, null);
    }

    @Override
    public Void visitExpressionStatement(ExpressionStatementTree node, Void unused) {
        statements
                .call(getCurrentPath())
                .ifPresent(change -> add(change, new TreePath(getCurrentPath(), node.getExpression())));
        return super.visitExpressionStatement(node, null);
    }

    @Override
    public Void visitIf(IfTree node, Void unused) {
        TreePath brackets = new TreePath(getCurrentPath(), node.getCondition());
        expressions
                .negation(node)
                .ifPresent(change -> add(change, new TreePath(brackets, ParsedFile.bare(node.getCondition()))));
        return super.visitIf(node, null);
    }

    @Override
    public Void visitUnary(UnaryTree node, Void unused) {
        add(expressions.droppedNot(node));
        return super.visitUnary(node, null);
    }

    @Override
    public Void visitBinary(BinaryTree node, Void unused) {
        add(expressions.swappedOperator(getCurrentPath()));
        add(arithmetic.operator(getCurrentPath(), node.getLeftOperand()));
        return super.visitBinary(node, null);
    }

    @Override
    public Void visitCompoundAssignment(CompoundAssignmentTree node, Void unused) {
        add(arithmetic.operator(getCurrentPath(), node.getVariable()));
        return super.visitCompoundAssignment(node, null);
    }

    @Override
    public Void visitMethodInvocation(MethodInvocationTree node, Void unused) {
        add(arithmetic.extreme(getCurrentPath()));
        return super.visitMethodInvocation(node, null);
    }

    @Override
    public Void visitReturn(ReturnTree node, Void unused) {
        int before = sites.size();
        super.visitReturn(node, null);
        if (sites.size() == before) {
            add(Returns.emptied(parsed, getCurrentPath(), statements.mayBeOnlyThrower(getCurrentPath())));
        }
        return null;
    }

    @Override
    public Void visitLiteral(LiteralTree node, Void unused) {
        add(expressions.literal(getCurrentPath()));
        return null;
    }

    private void add(Optional<Change> change) {
        change.ifPresent(found -> add(found, getCurrentPath()));
    }

    private void add(Change change, TreePath path) {
        TreePath member = member(path);
        String constant = Constants.isConstantField(member)
                ? ((VariableTree) member.getLeaf()).getName().toString()
                : null;
        sites.add(new Site(
                file,
                constant == null ? change : change.withoutToggle(),
                enclosing(path),
                statement(path, change),
                parsed.span(member.getLeaf()),
                declaration(path),
                change.spell().equals("negate") ? equalityIn(path.getLeaf()) : null,
                Noise.rule(parsed, path, change),
                calls(path),
                constant,
                constant == null ? Probes.before(parsed, path) : Probes.atUses(parsed, constant)));
    }

    private Span equalityIn(Tree condition) {
        Tree operand = condition instanceof UnaryTree not ? ParsedFile.bare(not.getExpression()) : condition;
        boolean isEquality = operand.getKind() == Tree.Kind.EQUAL_TO || operand.getKind() == Tree.Kind.NOT_EQUAL_TO;
        return isEquality ? parsed.operator((BinaryTree) operand) : null;
    }

    private Span declaration(TreePath path) {
        TreePath at = path;
        while (!(at.getLeaf() instanceof ClassTree type && !type.getSimpleName().isEmpty())
                && (at.getLeaf() instanceof BlockTree || !(at.getParentPath().getLeaf() instanceof ClassTree))) {
            at = at.getParentPath();
        }
        return parsed.span(at.getLeaf());
    }

    /** The outermost method, field or initialiser around a node. */
    private static TreePath member(TreePath path) {
        TreePath member = path;
        for (TreePath at = path; at.getParentPath() != null; at = at.getParentPath()) {
            if (at.getParentPath().getLeaf() instanceof ClassTree && !(at.getLeaf() instanceof ClassTree)) {
                if (Constants.isConstantField(at)) {
                    return at;
                }
                member = at;
            }
        }
        return member;
    }

    private static String enclosing(TreePath path) {
        Deque<String> names = new ArrayDeque<>();
        for (TreePath at = path; at.getParentPath() != null; at = at.getParentPath()) {
            if (at.getLeaf() instanceof ClassTree type && !type.getSimpleName().isEmpty()) {
                names.push(type.getSimpleName().toString());
            } else if (at.getParentPath().getLeaf() instanceof ClassTree owner) {
                if (at.getLeaf() instanceof MethodTree method) {
                    names.push((method.getReturnType() == null ? owner.getSimpleName() : method.getName()).toString());
                } else if (at.getLeaf() instanceof VariableTree field) {
                    names.push(field.getName().toString());
                }
            }
        }
        return String.join(".", names);
    }

    /** The innermost statement, cut off before the first statement nested in it. */
    private Span statement(TreePath path, Change change) {
        for (Tree node : path) {
            if (node instanceof StatementTree || node instanceof CaseTree) {
                Span whole = parsed.span(node);
                int end = ParsedFile.find(
                                node,
                                inner -> inner != node && (inner instanceof StatementTree || inner instanceof CaseTree))
                        .stream()
                        .mapToInt(inner -> parsed.span(inner).start())
                        .filter(start -> start >= change.span().end())
                        .min()
                        .orElse(whole.end());
                Span header = new Span(whole.start(), end);
                return whole.start() >= 0 && header.contains(change.span()) ? header : change.span();
            }
        }
        return change.span();
    }

    private List<String> calls(TreePath path) {
        List<String> calls = new ArrayList<>();
        for (Tree node : path) {
            if (node instanceof MethodInvocationTree call) {
                calls.add(parsed.text(call.getMethodSelect()).replaceAll("\\s+", ""));
            }
        }
        return calls;
    }
}
