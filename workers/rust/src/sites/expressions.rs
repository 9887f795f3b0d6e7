//! Walks statements and expressions, keeping the context that their sites need.

use std::ops::Range;

use syn::visit::{self, Visit};
use syn::{Attribute, BinOp, Block, Expr, ExprIf, ExprReturn, Local, Pat, Stmt, UnOp};

use super::arms::walk_arms;
use super::items::{unknown_syntax, walk_item};
use super::literals::walk_literal;
use super::macros::walk_macro_call;
use super::operators::{walk_binary, walk_not};
use super::{arithmetic, literals, noise, returns, Finder, Form};

pub(super) fn walk_statement(finder: &mut Finder, statement: &Stmt) {
    (finder.context.host, finder.context.literal_host) = (None, None);
    match statement {
        Stmt::Item(item) => walk_item(finder, item),
        Stmt::Local(local) if finder.enter(&local.attrs) => walk_local(finder, local),
        Stmt::Macro(it) if finder.enter(&it.attrs) => {
            finder.context.statement = finder.range(&it.mac);
            // Braces need no semicolon after them, and an expression in their place would.
            walk_macro_call(finder, &it.mac, it.semi_token.is_some());
        }
        Stmt::Expr(expression, _) => walk_whole_statement(finder, expression),
        _ => {}
    }
}

fn walk_local(finder: &mut Finder, local: &Local) {
    let Some(init) = &local.init else { return };
    finder.context.statement = finder.between(&local.let_token, &init.expr);
    finder.visit_pat(&local.pat);
    match (&local.pat, &*init.expr) {
        (Pat::Type(typed), value) if literals::is_greatest_of(&typed.ty, value) => {}
        (Pat::Ident(_), Expr::Repeat(array)) => {
            walk_expression(finder, &array.expr);
            walk_constant_expression(finder, &array.len);
        }
        // A pattern may borrow from the place that it matches, which a copy of the value is not.
        (Pat::Ident(name), value) if name.by_ref.is_none() => walk_value(finder, value),
        (Pat::Type(_), value) => walk_value(finder, value),
        (_, place) => walk_expression(finder, place),
    }
    init.diverge.iter().for_each(|(_, otherwise)| walk_expression(finder, otherwise));
}

/// An expression that is a statement, the body of an arm or the body of a closure.
pub(super) fn walk_whole_statement(finder: &mut Finder, expression: &Expr) {
    if !is_compound(expression) {
        finder.context.statement = finder.range(expression);
    }
    walk_value(finder, expression);
}

/// Visits an expression of which only the value is used, so that a copy of it may stand in.
pub(super) fn walk_value(finder: &mut Finder, expression: &Expr) {
    finder.scoped(|finder| {
        let can_be_copied = !is_compound(expression) && attributes(expression).is_empty() && !is_unique(expression);
        finder.context.host = can_be_copied.then(|| finder.range(expression));
        walk_expression(finder, expression);
    });
}

fn walk_constant_expression(finder: &mut Finder, expression: &Expr) {
    finder.scoped(|finder| {
        finder.context.is_constant = true;
        walk_expression(finder, expression);
    });
}

pub(super) fn walk_expression(finder: &mut Finder, expression: &Expr) {
    match expression {
        Expr::Path(_) => {}
        _ => finder.scoped(|finder| {
            if finder.enter(attributes(expression)) {
                walk_by_kind(finder, expression);
            }
        }),
    }
}

fn walk_by_kind(finder: &mut Finder, expression: &Expr) {
    if finder.context.literal_host.is_none() && literals::is_judged_whole(expression) {
        finder.context.literal_host = Some(finder.range(expression));
    }
    match expression {
        Expr::Lit(it) => walk_literal(finder, &it.lit),
        Expr::Binary(it) => walk_binary(finder, it, false),
        Expr::Unary(it) if matches!(it.op, UnOp::Not(_)) => walk_not(finder, it),
        Expr::Verbatim(tokens) => unknown_syntax(finder, tokens),
        Expr::If(it) => walk_branch(finder, it),
        Expr::Match(it) => walk_arms(finder, it),
        Expr::Macro(it) => walk_macro_call(finder, &it.mac, true),
        Expr::While(it) => {
            finder.context.statement = finder.between(&it.while_token, &it.cond);
            walk_value(finder, &it.cond);
            walk_loop_body(finder, &it.body);
        }
        Expr::Loop(it) => walk_loop_body(finder, &it.body),
        Expr::ForLoop(it) => {
            finder.context.statement = finder.between(&it.for_token, &it.expr);
            walk_value(finder, &it.expr);
            finder.visit_block(&it.body);
        }
        Expr::Index(it) => {
            walk_expression(finder, &it.expr);
            // A constant index past the end of an array does not compile, which only a copy of the indexing shows.
            if literals::integer(&it.index).is_some() && finder.context.literal_host.is_none() {
                finder.context.literal_host = finder.context.host.clone();
            }
            walk_expression(finder, &it.index);
        }
        // The length is part of the array's type, which other code seldom lets change.
        Expr::Repeat(it) => walk_expression(finder, &it.expr),
        Expr::Const(it) => {
            finder.context.is_constant = true;
            finder.visit_block(&it.block);
        }
        Expr::Return(ExprReturn { expr: Some(value), .. }) => {
            returns::walk_returned(finder, value, |finder| walk_expression(finder, value));
        }
        Expr::Async(it) => {
            finder.context.empty_result = None;
            finder.visit_block(&it.block);
        }
        Expr::Closure(it) => {
            finder.context.empty_result = None;
            (finder.context.is_constant, finder.context.literal_host) = (false, None);
            walk_whole_statement(finder, &it.body);
        }
        Expr::Call(it) => {
            walk_expression(finder, &it.func);
            if let Expr::Path(function) = &*it.func {
                let names: Vec<String> = function.path.segments.iter().map(|it| it.ident.to_string()).collect();
                // The other function may not be imported, so a bare name is left alone.
                if let (Some(name), 2, 2..) = (function.path.segments.last(), it.args.len(), names.len()) {
                    arithmetic::swap_extreme(finder, &name.ident, finder.range(expression));
                }
                enter_call(finder, names.join("::"));
            }
            it.args.iter().for_each(|argument| walk_expression(finder, argument));
        }
        Expr::MethodCall(it) => {
            walk_expression(finder, &it.receiver);
            if it.args.len() == 1 {
                arithmetic::swap_extreme(finder, &it.method, finder.range(expression));
            }
            let is_named = matches!(*it.receiver, Expr::Path(_) | Expr::Field(_));
            let name = if is_named { finder.between(&it.receiver, &it.method) } else { finder.range(&it.method) };
            enter_call(finder, finder.text(&name).split_whitespace().collect());
            it.args.iter().for_each(|argument| walk_expression(finder, argument));
        }
        _ => visit::visit_expr(finder, expression),
    }
}

pub(super) fn enter_call(finder: &mut Finder, name: String) {
    finder.context.noise = finder.context.noise.or(noise::of_call(&name));
    finder.context.in_message |= noise::takes_a_message(&name);
    finder.context.calls.push(name);
}

fn walk_loop_body(finder: &mut Finder, body: &Block) {
    if !finder.context.is_constant && finder.context.opaque.is_none() && finder.context.unmeasured.is_none() {
        let end = finder.range(&body.brace_token.span.close());
        finder.found.loops.push(body.stmts.first().map_or(end, |first| finder.range(first)).start);
    }
    finder.visit_block(body);
}

fn walk_branch(finder: &mut Finder, branch: &ExprIf) {
    finder.context.statement = finder.between(&branch.if_token, &branch.cond);
    walk_condition(finder, &branch.cond);
    finder.visit_block(&branch.then_branch);
    branch.else_branch.iter().for_each(|(_, otherwise)| walk_expression(finder, otherwise));
}

pub(super) fn walk_condition(finder: &mut Finder, expression: &Expr) {
    // Inverting `!c` is dropping its `!`, which is a site already.
    let is_inverted = matches!(expression, Expr::Unary(it) if matches!(it.op, UnOp::Not(_)));
    if !is_inverted && !binds(expression) {
        let condition: Range<usize> = finder.range(expression);
        let inverted = format!("!({})", finder.text(&condition));
        let same_as = super::operators::equality_in(finder, expression);
        if let Some(site) = finder.add("negate", condition.clone(), inverted, Some(Form::Flip { condition })) {
            site.same_as = same_as;
        }
    }
    walk_value(finder, expression);
}

/// Whether a condition is a `let`, or a chain with one.
pub fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(it) => matches!(it.op, BinOp::And(_)) && (binds(&it.left) || binds(&it.right)),
        other => matches!(other, Expr::Let(_)),
    }
}

pub(super) fn is_compound(expression: &Expr) -> bool {
    use Expr::{Block, Const, ForLoop, If, Loop, Match, Unsafe, While};
    matches!(expression, Block(_) | Const(_) | ForLoop(_) | If(_) | Loop(_) | Match(_) | Unsafe(_) | While(_))
}

/// Whether two copies of the expression could differ in type, or would bind names out of reach.
fn is_unique(expression: &Expr) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expression: &Expr) {
            match expression {
                Expr::Closure(_) | Expr::Async(_) => self.0 = true,
                _ => visit::visit_expr(self, expression),
            }
        }
    }
    let mut search = Search(binds(expression));
    search.visit_expr(expression);
    search.0
}

fn attributes(expression: &Expr) -> &[Attribute] {
    macro_rules! of {
        ($($kind:ident)*) => {
            match expression {
                $(Expr::$kind(it) => &it.attrs,)*
                _ => &[],
            }
        };
    }
    of!(Array Assign Async Await Binary Block Break Call Cast Closure Const Field ForLoop If Index Lit Loop Macro
        Match MethodCall Paren Range Reference Repeat Return Struct Try Tuple Unary Unsafe While)
}
