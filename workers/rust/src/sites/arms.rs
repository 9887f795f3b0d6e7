//! The sites of `arm`, and of literals in patterns.

use syn::visit::{self, Visit};
use syn::{Arm, BinOp, Expr, ExprMatch, Lit, Pat};

use super::{Finder, Form, Guard};

impl Finder<'_> {
    pub(super) fn arms(&mut self, matched: &ExprMatch) {
        self.context.statement = self.between(&matched.match_token, &matched.expr);
        self.expression(&matched.expr);
        let arms: Vec<&Arm> = matched.arms.iter().filter(|arm| self.is_built(&arm.attrs, arm)).collect();
        let catch_all = arms.iter().position(|arm| takes_all(&arm.pat));
        for (place, arm) in arms.into_iter().enumerate() {
            self.scoped(|finder| finder.arm(arm, catch_all.is_some_and(|catch_all| place < catch_all)));
        }
    }

    /// Without a catch-all after it, an arm cannot go, nor its pattern change: the match would not compile.
    fn arm(&mut self, arm: &Arm, is_covered: bool) {
        let (pattern, condition) = match &arm.pat {
            Pat::Guard(it) => (&*it.pat, Some(&*it.guard)),
            pattern => (pattern, None),
        };
        (self.context.host, self.context.literal_host) = (None, None);
        self.context.statement = self.range(&arm.pat);
        if is_covered {
            let loose = matches!(condition, Some(Expr::Binary(it)) if matches!(it.op, BinOp::Or(_)));
            let guard = condition.map(|condition| Guard { range: self.range(condition), loose });
            let (range, body) = (self.range(pattern), self.range(&arm.body));
            let form = Form::DropArm { pattern: range.clone(), guard: guard.clone() };
            self.add("arm", self.range(arm), String::new(), Some(form));
            self.pattern(pattern, Some(Form::OtherArm { pattern: range, guard, body }));
        }
        condition.iter().for_each(|condition| self.value(condition));
        self.whole_statement(&arm.body);
    }

    pub(super) fn pattern(&mut self, pattern: &Pat, form: Option<Form>) {
        let mut literals = Literals(Vec::new());
        literals.visit_pat(pattern);
        for literal in literals.0 {
            self.literal_in(literal, form.clone());
        }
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
