//! The sites of `compare` and `connect`, and of a dropped `!`.

use std::ops::Range;

use syn::{BinOp, Expr, ExprBinary, ExprUnary};

use super::expressions::{binds, walk_expression};
use super::{Finder, Form};

/// `starts_and` says that the expression is the left operand of an `&&`.
pub(super) fn walk_binary(finder: &mut Finder, binary: &ExprBinary, starts_and: bool) {
    let is_and = matches!(binary.op, BinOp::And(_));
    let new = match binary.op {
        BinOp::Lt(_) => Some("<="),
        BinOp::Le(_) => Some("<"),
        BinOp::Gt(_) => Some(">="),
        BinOp::Ge(_) => Some(">"),
        BinOp::Eq(_) => Some("!="),
        BinOp::Ne(_) => Some("=="),
        BinOp::And(_) => Some("||"),
        BinOp::Or(_) => Some("&&"),
        _ => None,
    };
    let in_let_chain = is_and && (binds(&binary.left) || binds(&binary.right));
    if let (Some(new), false) = (new, in_let_chain) {
        swap_operator(finder, binary, new, starts_and);
    }
    super::arithmetic::swap_operator(finder, binary);
    match &*binary.left {
        Expr::Binary(left) if is_and && matches!(left.op, BinOp::And(_)) => walk_binary(finder, left, true),
        left => walk_expression(finder, left),
    }
    walk_expression(finder, &binary.right);
}

fn swap_operator(finder: &mut Finder, binary: &ExprBinary, new: &str, starts_and: bool) {
    let (left, operator, right) = (finder.range(&binary.left), finder.range(&binary.op), finder.range(&binary.right));
    let whole = left.start..right.end;
    let (spell, form) = match new {
        "&&" | "||" => ("connect", Form::Connect { whole: whole.clone(), operator: operator.clone() }),
        _ => ("compare", Form::Compare { whole: whole.clone(), operator: operator.clone(), new: new.to_owned() }),
    };
    let text = |range: Range<usize>| &finder.source[range];
    let bracketed_left = || format!("({}){}{new}", text(left.clone()), text(left.end..operator.start));
    let (range, replacement) = match (new, &*binary.left) {
        ("||", _) if starts_and => {
            let swapped = format!("({}||{})", text(whole.start..operator.start), text(operator.end..whole.end));
            (whole, swapped)
        }
        ("&&", Expr::Binary(it)) if matches!(it.op, BinOp::Or(_)) => (left.start..operator.end, bracketed_left()),
        // `x as T < y` would open a list of generic arguments.
        ("<", it) if ends_in_cast(it) => (left.start..operator.end, bracketed_left()),
        _ => (operator.clone(), new.to_owned()),
    };
    let (old, is_wider) = (text(operator.clone()).to_owned(), range != operator);
    let site = finder.add(spell, range, replacement, Some(form));
    if let (Some(site), true) = (site, is_wider) {
        (site.operator, site.anchor) = (vec![old, new.to_owned()], Some(operator.start));
    }
}

pub(super) fn walk_not(finder: &mut Finder, not: &ExprUnary) {
    let (whole, operand) = (finder.between(&not.op, &not.expr), finder.range(&not.expr));
    let form = match &finder.context.literal_host {
        Some(host) => Form::Either { host: host.clone() },
        None => Form::DropNot { whole: whole.clone() },
    };
    let same_as = equality_in(finder, &not.expr);
    if let Some(site) = finder.add("negate", whole, finder.text(&operand).to_owned(), Some(form)) {
        site.same_as = same_as;
    }
    walk_expression(finder, &not.expr);
}

/// The operator of a condition that is an `==` or a `!=`. Swapping it is the same as inverting the condition.
pub(super) fn equality_in(finder: &Finder, condition: &Expr) -> Option<[usize; 2]> {
    match condition {
        Expr::Paren(it) => equality_in(finder, &it.expr),
        Expr::Binary(it) if matches!(it.op, BinOp::Eq(_) | BinOp::Ne(_)) => {
            Some(finder.range(&it.op)).map(|operator| [operator.start, operator.end])
        }
        _ => None,
    }
}

fn ends_in_cast(expression: &Expr) -> bool {
    match expression {
        Expr::Binary(it) => ends_in_cast(&it.right),
        other => matches!(other, Expr::Cast(_)),
    }
}
