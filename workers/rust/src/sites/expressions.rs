//! Walks statements and expressions, keeping the context that their sites need.

use std::ops::Range;

use syn::visit::{self, Visit};
use syn::{Attribute, BinOp, Block, Expr, ExprIf, Local, Pat, Stmt, UnOp};

use super::{literals, noise, Finder, Form};

impl Finder<'_> {
    pub(super) fn statement(&mut self, statement: &Stmt) {
        (self.context.host, self.context.literal_host) = (None, None);
        match statement {
            Stmt::Item(item) => self.item(item),
            Stmt::Local(local) if self.is_built(&local.attrs, local) => self.local(local),
            Stmt::Macro(it) if self.is_built(&it.attrs, it) => {
                self.context.statement = self.range(&it.mac);
                // Braces need no semicolon after them, and an expression in their place would.
                self.macro_call(&it.mac, it.semi_token.is_some());
            }
            Stmt::Expr(expression, _) => self.whole_statement(expression),
            _ => {}
        }
    }

    fn local(&mut self, local: &Local) {
        let Some(init) = &local.init else { return };
        self.context.statement = self.between(&local.let_token, &init.expr);
        self.visit_pat(&local.pat);
        match (&local.pat, &*init.expr) {
            (Pat::Type(typed), value) if literals::is_greatest_of(&typed.ty, value) => {}
            (Pat::Ident(_), Expr::Repeat(array)) => {
                self.expression(&array.expr);
                self.constant_expression(&array.len);
            }
            // A pattern may borrow from the place that it matches, which a copy of the value is not.
            (Pat::Ident(name), value) if name.by_ref.is_none() => self.value(value),
            (Pat::Type(_), value) => self.value(value),
            (_, place) => self.expression(place),
        }
        init.diverge.iter().for_each(|(_, otherwise)| self.expression(otherwise));
    }

    /// An expression that is a statement, the body of an arm or the body of a closure.
    pub(super) fn whole_statement(&mut self, expression: &Expr) {
        if !is_compound(expression) {
            self.context.statement = self.range(expression);
        }
        self.value(expression);
    }

    /// Visits an expression of which only the value is used, so that a copy of it may stand in.
    pub(super) fn value(&mut self, expression: &Expr) {
        self.scoped(|finder| {
            let can_be_copied = !is_compound(expression) && attributes(expression).is_empty() && !is_unique(expression);
            finder.context.host = can_be_copied.then(|| finder.range(expression));
            finder.expression(expression);
        });
    }

    fn constant_expression(&mut self, expression: &Expr) {
        self.scoped(|finder| {
            finder.context.is_constant = true;
            finder.expression(expression);
        });
    }

    pub(super) fn expression(&mut self, expression: &Expr) {
        match expression {
            Expr::Path(_) => {}
            _ if self.is_built(attributes(expression), expression) => self.scoped(|finder| finder.descend(expression)),
            _ => {}
        }
    }

    fn descend(&mut self, expression: &Expr) {
        if self.context.literal_host.is_none() && literals::is_judged_whole(expression) {
            self.context.literal_host = Some(self.range(expression));
        }
        match expression {
            Expr::Lit(it) => self.literal(&it.lit),
            Expr::Binary(it) => self.binary(it, false),
            Expr::Unary(it) if matches!(it.op, UnOp::Not(_)) => self.not(it),
            Expr::If(it) => self.branch(it),
            Expr::Match(it) => self.arms(it),
            Expr::Macro(it) => self.macro_call(&it.mac, true),
            Expr::While(it) => {
                self.context.statement = self.between(&it.while_token, &it.cond);
                self.value(&it.cond);
                self.loop_body(&it.body);
            }
            Expr::Loop(it) => self.loop_body(&it.body),
            Expr::ForLoop(it) => {
                self.context.statement = self.between(&it.for_token, &it.expr);
                self.value(&it.expr);
                self.visit_block(&it.body);
            }
            Expr::Index(it) => {
                self.expression(&it.expr);
                // A constant index past the end of an array does not compile, which only a copy of the indexing shows.
                if literals::integer(&it.index).is_some() && self.context.literal_host.is_none() {
                    self.context.literal_host = self.context.host.clone();
                }
                self.expression(&it.index);
            }
            // The length is part of the array's type, which other code seldom lets change.
            Expr::Repeat(it) => self.expression(&it.expr),
            Expr::Const(it) => {
                self.context.is_constant = true;
                self.visit_block(&it.block);
            }
            Expr::Closure(it) => {
                (self.context.is_constant, self.context.literal_host) = (false, None);
                self.whole_statement(&it.body);
            }
            Expr::Call(it) => {
                self.expression(&it.func);
                if let Expr::Path(function) = &*it.func {
                    let names: Vec<String> = function.path.segments.iter().map(|it| it.ident.to_string()).collect();
                    self.enter_call(names.join("::"));
                }
                it.args.iter().for_each(|argument| self.expression(argument));
            }
            Expr::MethodCall(it) => {
                self.expression(&it.receiver);
                let is_named = matches!(*it.receiver, Expr::Path(_) | Expr::Field(_));
                let name = if is_named { self.between(&it.receiver, &it.method) } else { self.range(&it.method) };
                self.enter_call(self.text(&name).split_whitespace().collect());
                it.args.iter().for_each(|argument| self.expression(argument));
            }
            _ => visit::visit_expr(self, expression),
        }
    }

    pub(super) fn enter_call(&mut self, name: String) {
        self.context.noise = self.context.noise.or(noise::of_call(&name));
        self.context.in_message |= noise::takes_a_message(&name);
        self.context.calls.push(name);
    }

    fn loop_body(&mut self, body: &Block) {
        if !self.context.is_constant && self.context.opaque.is_none() {
            let end = self.range(&body.brace_token.span.close());
            self.found.loops.push(body.stmts.first().map_or(end, |first| self.range(first)).start);
        }
        self.visit_block(body);
    }

    fn branch(&mut self, branch: &ExprIf) {
        self.context.statement = self.between(&branch.if_token, &branch.cond);
        // Inverting `!c` is dropping its `!`, which is a site already.
        let is_inverted = matches!(&*branch.cond, Expr::Unary(it) if matches!(it.op, UnOp::Not(_)));
        if !is_inverted && !binds(&branch.cond) {
            let condition: Range<usize> = self.range(&branch.cond);
            let inverted = format!("!({})", self.text(&condition));
            self.add("negate", condition.clone(), inverted, Some(Form::Flip { condition }));
        }
        self.value(&branch.cond);
        self.visit_block(&branch.then_branch);
        branch.else_branch.iter().for_each(|(_, otherwise)| self.expression(otherwise));
    }
}

/// Whether a condition is a `let`, or a chain with one.
pub fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(it) => matches!(it.op, BinOp::And(_)) && (binds(&it.left) || binds(&it.right)),
        other => matches!(other, Expr::Let(_)),
    }
}

fn is_compound(expression: &Expr) -> bool {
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
