//! The sites of `literal`.

use syn::{BinOp, Expr, ExprLit, Lit, Type, UnOp};

use super::{Finder, Form};

pub(super) fn walk_literal(finder: &mut Finder, literal: &Lit) {
    let host = finder.context.literal_host.clone().unwrap_or_else(|| finder.range(literal));
    walk_literal_in(finder, literal, Some(Form::Either { host }));
}

pub(super) fn walk_literal_in(finder: &mut Finder, literal: &Lit, form: Option<Form>) {
    let mut range = finder.range(literal);
    // In a pattern the sign is part of the literal.
    let text = finder.text(&range).trim_start_matches(['-', ' ']);
    range.start = range.end - text.len();
    let Some(replacement) = replacement(literal, text) else { return };
    finder.scoped(|finder| {
        if finder.context.in_message && matches!(literal, Lit::Str(_)) {
            finder.context.noise.get_or_insert("message");
        }
        finder.add("literal", range, replacement, form);
    });
}

/// What the spell writes in place of a literal whose source is `text`.
pub fn replacement(literal: &Lit, text: &str) -> Option<String> {
    match literal {
        Lit::Bool(it) => Some((!it.value).to_string()),
        Lit::Str(it) => (!it.value().is_empty()).then(|| "\"\"".to_owned()),
        Lit::Int(it) => next_number(text, it.suffix()),
        Lit::Float(it) => next_number(text, it.suffix()),
        _ => None,
    }
}

/// The text of a decimal number plus one, if its suffix has room for that.
fn next_number(text: &str, suffix: &str) -> Option<String> {
    let number = text.strip_suffix(suffix)?.trim_end_matches('_');
    if !number.chars().all(|c| c.is_ascii_digit() || c == '_' || c == '.') {
        return None;
    }
    let whole = number.split('.').next()?;
    let next = whole.replace('_', "").parse::<u128>().ok()?.checked_add(1)?;
    greatest(suffix).is_none_or(|greatest| next <= greatest).then(|| format!("{next}{}", &text[whole.len()..]))
}

fn greatest(integer_type: &str) -> Option<u128> {
    let (sign, size) = integer_type.split_at_checked(1)?;
    let bits = if size == "size" { usize::BITS } else { size.parse().ok()? };
    let unsigned = u128::MAX.checked_shr(128u32.checked_sub(bits)?)?;
    match sign {
        "u" => Some(unsigned),
        "i" => Some(unsigned >> 1),
        _ => None,
    }
}

pub fn integer(expression: &Expr) -> Option<u128> {
    let Expr::Lit(ExprLit { lit: Lit::Int(literal), .. }) = expression else { return None };
    literal.base10_parse().ok()
}

/// Whether the value is the greatest that its declared type holds.
pub fn is_greatest_of(declared: &Type, value: &Expr) -> bool {
    let Type::Path(declared) = declared else { return false };
    let greatest = declared.path.get_ident().and_then(|name| greatest(&name.to_string()));
    greatest.is_some() && greatest == integer(value)
}

/// Whether the compiler treats the expression specially for the literals in it: it makes `&[1, 2]` static,
/// types the `65` of `65 as char`, and refuses `-129i8`, `u8::MAX + 1` and `byte << 8`.
pub fn is_judged_whole(expression: &Expr) -> bool {
    match expression {
        Expr::Binary(it)
            if matches!(it.op, BinOp::Shl(_) | BinOp::Shr(_) | BinOp::ShlAssign(_) | BinOp::ShrAssign(_)) =>
        {
            integer(&it.right).is_some()
        }
        Expr::Reference(it) => it.mutability.is_none() && is_constant(&it.expr),
        Expr::Cast(_) | Expr::Unary(_) | Expr::Binary(_) => is_constant(expression),
        _ => false,
    }
}

fn is_constant(expression: &Expr) -> bool {
    match expression {
        Expr::Lit(_) => true,
        Expr::Path(it) => {
            it.path.segments.last().is_some_and(|it| it.ident.to_string().starts_with(char::is_uppercase))
        }
        Expr::Array(it) => it.elems.iter().all(is_constant),
        Expr::Tuple(it) => it.elems.iter().all(is_constant),
        Expr::Struct(it) => it.fields.iter().all(|field| is_constant(&field.expr)),
        Expr::Call(it) => is_constant(&it.func) && it.args.iter().all(is_constant),
        Expr::Binary(it) => is_arithmetic(it.op) && is_constant(&it.left) && is_constant(&it.right),
        Expr::Unary(it) => !matches!(it.op, UnOp::Deref(_)) && is_constant(&it.expr),
        Expr::Reference(it) => is_constant(&it.expr),
        Expr::Repeat(it) => is_constant(&it.expr),
        Expr::Paren(it) => is_constant(&it.expr),
        Expr::Cast(it) => is_constant(&it.expr),
        _ => false,
    }
}

fn is_arithmetic(operator: BinOp) -> bool {
    use BinOp::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Shl, Shr, Sub};
    matches!(operator, Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_) | BitAnd(_) | BitOr(_) | BitXor(_) | Shl(_) | Shr(_))
}
