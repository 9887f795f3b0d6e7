//! The sites of `arm`, and of literals in patterns.

use syn::visit::{self, Visit};
use syn::{Arm, BinOp, Expr, ExprMatch, Lit, Pat};

use super::expressions::{walk_expression, walk_value, walk_whole_statement};
use super::literals::walk_literal_in;
use super::{Finder, Form, Guard, Inclusion};

pub(super) fn walk_arms(finder: &mut Finder, matched: &ExprMatch) {
    finder.context.statement = finder.between(&matched.match_token, &matched.expr);
    walk_expression(finder, &matched.expr);
    let is_built = |arm: &Arm| matches!(finder.cfg.inclusion(&arm.attrs), Inclusion::Built);
    let catch_all = matched.arms.iter().position(|arm| takes_all(&arm.pat) && is_built(arm));
    for (index, arm) in matched.arms.iter().enumerate() {
        finder.scoped(|finder| {
            if finder.enter(&arm.attrs) {
                walk_arm(finder, arm, catch_all.is_some_and(|catch_all| index < catch_all));
            }
        });
    }
}

/// Without a catch-all after it, an arm cannot go, nor its pattern change: the match would not compile.
fn walk_arm(finder: &mut Finder, arm: &Arm, is_covered: bool) {
    let (pattern, condition) = match &arm.pat {
        Pat::Guard(it) => (&*it.pat, Some(&*it.guard)),
        pattern => (pattern, None),
    };
    (finder.context.host, finder.context.literal_host) = (None, None);
    finder.context.statement = finder.range(&arm.pat);
    if is_covered {
        let loose = matches!(condition, Some(Expr::Binary(it)) if matches!(it.op, BinOp::Or(_)));
        let guard = condition.map(|condition| Guard { range: finder.range(condition), loose });
        let (range, body) = (finder.range(pattern), finder.range(&arm.body));
        let form = Form::DropArm { pattern: range.clone(), guard: guard.clone() };
        finder.add("arm", finder.range(arm), String::new(), Some(form));
        walk_pattern(finder, pattern, Some(Form::OtherArm { pattern: range, guard, body }));
    }
    condition.iter().for_each(|condition| walk_value(finder, condition));
    walk_whole_statement(finder, &arm.body);
}

pub(super) fn walk_pattern(finder: &mut Finder, pattern: &Pat, form: Option<Form>) {
    let mut literals = Literals(Vec::new());
    literals.visit_pat(pattern);
    for literal in literals.0 {
        walk_literal_in(finder, literal, form.clone());
    }
}

struct Literals<'ast>(Vec<&'ast Lit>);

impl<'ast> Visit<'ast> for Literals<'ast> {
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_path(&mut self, _: &syn::Path) {}

    fn visit_lit(&mut self, literal: &'ast Lit) {
        self.0.push(literal);
    }

    fn visit_pat(&mut self, pattern: &'ast Pat) {
        // An inclusive range that ends at 255 most likely ends where its type does.
        let ends_its_type = |end: &Expr| super::literals::integer(end) == Some(u8::MAX.into());
        match pattern {
            Pat::Range(range) if range.end.as_deref().is_some_and(ends_its_type) => {
                range.start.iter().for_each(|start| self.visit_expr(start));
            }
            _ => visit::visit_pat(self, pattern),
        }
    }
}

fn takes_all(pattern: &Pat) -> bool {
    match pattern {
        Pat::Wild(_) | Pat::Rest(_) => true,
        // By convention a capital marks a constant or a variant.
        Pat::Ident(it) => {
            let is_binding = !it.ident.to_string().starts_with(char::is_uppercase);
            is_binding && it.subpat.as_ref().is_none_or(|(_, inner)| takes_all(inner))
        }
        Pat::Tuple(it) => it.elems.iter().all(takes_all),
        Pat::Or(it) => it.cases.iter().any(takes_all),
        Pat::Paren(it) => takes_all(&it.pat),
        Pat::Reference(it) => takes_all(&it.pat),
        _ => false,
    }
}
