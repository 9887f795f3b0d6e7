//! The sites of `arithmetic`.

use std::ops::Range;

use syn::{BinOp, Expr, ExprBinary, ExprLit, Ident, Lit};

use super::{Finder, Form};

pub(super) fn swap_operator(finder: &mut Finder, binary: &ExprBinary) {
    let neighbour = match binary.op {
        BinOp::Add(_) | BinOp::AddAssign(_) if is_text(&binary.left) || is_text(&binary.right) => return,
        BinOp::Add(_) => "-",
        BinOp::Sub(_) => "+",
        BinOp::Mul(_) => "/",
        BinOp::Div(_) | BinOp::Rem(_) => "*",
        BinOp::AddAssign(_) => "-=",
        BinOp::SubAssign(_) => "+=",
        BinOp::MulAssign(_) => "/=",
        BinOp::DivAssign(_) | BinOp::RemAssign(_) => "*=",
        _ => return,
    };
    let operator = finder.range(&binary.op);
    // Without a space, `a**b` would become `a/*b`.
    let space = if finder.source[operator.end..].starts_with(['*', '/']) { " " } else { "" };
    add(finder, operator, format!("{neighbour}{space}"), finder.range(binary));
}

/// `name` is the function or method of a call with two operands.
pub(super) fn swap_extreme(finder: &mut Finder, name: &Ident, call: Range<usize>) {
    if name == "min" || name == "max" {
        add(finder, finder.range(name), if name == "min" { "max" } else { "min" }.to_owned(), call);
    }
}

fn add(finder: &mut Finder, range: Range<usize>, replacement: String, whole: Range<usize>) {
    let host = finder.context.literal_host.clone().unwrap_or(whole);
    finder.add("arithmetic", range, replacement, Some(Form::Either { host }));
}

/// The syntax gives no types. Text that this misses becomes a `compile_error`.
fn is_text(operand: &Expr) -> bool {
    match operand {
        Expr::Lit(ExprLit { lit: Lit::Str(_), .. }) | Expr::Reference(_) => true,
        Expr::Macro(it) => it.mac.path.is_ident("format"),
        Expr::MethodCall(it) => ["as_str", "to_owned", "to_string"].iter().any(|name| it.method == name),
        Expr::Binary(it) => is_text(&it.left) || is_text(&it.right),
        _ => false,
    }
}
