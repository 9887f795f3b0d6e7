//! Plain data: reading it from its `Debug` text, varying it, and writing it as source.

use proc_macro2::{TokenStream, TokenTree};
use syn::{Expr, Lit, UnOp};

const NUMBERS: &str = "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64";
/// The longest text or list that is made to meet a limit on length.
const MAX_LENGTH: i128 = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Integer(i128),
    Fraction(f64),
    Truth(bool),
    Letter(char),
    Text(String),
    List(Vec<Value>),
}

fn element_of(declared: &str) -> Option<&str> {
    let of_slice = declared.strip_prefix("&[").and_then(|rest| rest.strip_suffix(']'));
    of_slice.or_else(|| declared.strip_prefix("Vec<")?.strip_suffix('>'))
}

/// Whether the runtime can make a value of a type, which is written without spaces.
pub fn is_plain_type(declared: &str) -> bool {
    NUMBERS.split(' ').chain(["bool", "char", "&str", "String"]).any(|name| name == declared)
        || element_of(declared).is_some_and(is_plain_type)
}

/// The literals in some source text.
pub fn literals_in(source: &str) -> Vec<Value> {
    fn gather(tokens: TokenStream, found: &mut Vec<Value>) {
        let mut follows_hash = false;
        for token in tokens {
            match &token {
                TokenTree::Group(group) if !follows_hash => gather(group.stream(), found),
                TokenTree::Literal(literal) => found.extend(Value::parse(&literal.to_string())),
                _ => {}
            }
            follows_hash = matches!(token, TokenTree::Punct(mark) if mark.as_char() == '#');
        }
    }
    let mut found = Vec::new();
    gather(source.parse().unwrap_or_default(), &mut found);
    found
}

/// The lists that differ from `values` in one place.
pub fn with_one_changed(values: &[Value], hints: &[Value]) -> Vec<Vec<Value>> {
    let changed = |at: usize| {
        let others = values[at].neighbours(hints).into_iter();
        others.map(move |other| [&values[..at], &[other], &values[at + 1..]].concat())
    };
    (0..values.len()).flat_map(changed).collect()
}

impl Value {
    pub fn parse(text: &str) -> Option<Value> {
        Value::of(&syn::parse_str(text).ok()?)
    }

    fn of(expression: &Expr) -> Option<Value> {
        Some(match expression {
            Expr::Array(it) => Value::List(it.elems.iter().map(Value::of).collect::<Option<_>>()?),
            Expr::Unary(it) if matches!(it.op, UnOp::Neg(_)) => match Value::of(&it.expr)? {
                Value::Integer(number) => Value::Integer(-number),
                Value::Fraction(number) => Value::Fraction(-number),
                _ => return None,
            },
            Expr::Lit(it) => match &it.lit {
                Lit::Int(number) => Value::Integer(number.base10_parse().ok()?),
                Lit::Float(number) => Value::Fraction(number.base10_parse().ok()?),
                Lit::Byte(byte) => Value::Integer(byte.value().into()),
                Lit::Bool(truth) => Value::Truth(truth.value),
                Lit::Char(letter) => Value::Letter(letter.value()),
                Lit::Str(text) => Value::Text(text.value()),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// As an argument of the declared type.
    pub fn source(&self, declared: &str) -> String {
        match self {
            Value::Integer(number) => number.to_string(),
            Value::Fraction(number) => format!("{number:?}"),
            Value::Truth(truth) => truth.to_string(),
            Value::Letter(letter) => format!("{letter:?}"),
            Value::Text(text) => format!("{text:?}{}", if declared == "String" { ".to_string()" } else { "" }),
            Value::List(items) => {
                let items = items.iter().map(|item| item.source(element_of(declared).unwrap_or_default()));
                let borrow = ["&mut ", "&"].into_iter().find(|it| declared.starts_with(it.trim())).unwrap_or_default();
                let start =
                    format!("{borrow}{}", if declared[borrow.trim().len()..].starts_with("Vec") { "vec!" } else { "" });
                format!("{start}[{}]", Vec::from_iter(items).join(", "))
            }
        }
    }

    /// As the runtime's `Input` reads it.
    pub fn words(&self) -> String {
        match self {
            Value::Letter(letter) => Value::Text(letter.to_string()).words(),
            Value::Text(text) => String::from_iter(text.bytes().map(|byte| format!("{byte:02x}"))),
            Value::List(items) => items.iter().fold(items.len().to_string(), |words, item| words + " " + &item.words()),
            other => other.source(""),
        }
    }

    fn neighbours(&self, hints: &[Value]) -> Vec<Value> {
        let known = || hints.iter().chain([self, &Value::Integer(0)]);
        let integers = Vec::from_iter(known().flat_map(|hint| match hint {
            Value::Integer(number) => vec![*number, number.saturating_add(1), number.saturating_sub(1)],
            _ => Vec::new(),
        }));
        let texts = Vec::from_iter(known().filter_map(|hint| match hint {
            Value::Text(text) => Some(text.clone()),
            Value::Letter(letter) => Some(letter.to_string()),
            _ => None,
        }));
        let lengths =
            integers.iter().filter(|number| (0..=MAX_LENGTH).contains(*number)).map(|&number| number as usize);
        let all: Vec<Value> = match self {
            Value::Integer(_) => integers.iter().copied().map(Value::Integer).collect(),
            Value::Fraction(_) => {
                let fractions = hints.iter().filter(|hint| matches!(hint, Value::Fraction(_))).cloned();
                fractions.chain(integers.iter().map(|&number| Value::Fraction(number as f64))).collect()
            }
            Value::Truth(truth) => vec![Value::Truth(!truth)],
            Value::Letter(_) => {
                let codes = texts.iter().filter_map(|text| text.chars().next()).map(u32::from);
                let near = codes.flat_map(|code| [code, code + 1, code.saturating_sub(1)]);
                near.filter_map(char::from_u32).map(Value::Letter).collect()
            }
            Value::Text(text) => {
                let sized = lengths.map(|length| text.chars().chain(['a']).cycle().take(length).collect());
                let shorter =
                    [text.chars().skip(1).collect(), text.chars().take(text.chars().count().max(1) - 1).collect()];
                let joined =
                    texts.iter().flat_map(|hint| [hint.clone(), format!("{hint}{text}"), format!("{text}{hint}")]);
                let edited = [text.to_uppercase(), text.to_lowercase(), format!(" {text}"), format!("{text} ")];
                sized.chain(shorter).chain(joined).chain(edited).map(Value::Text).collect()
            }
            Value::List(items) => {
                let sized = lengths.map(|length| items.iter().cycle().take(length).cloned().collect());
                let reversed = items.iter().rev().cloned().collect();
                sized.chain([reversed]).chain(with_one_changed(items, hints)).map(Value::List).collect()
            }
        };
        all.into_iter().filter(|other| other != self).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_text_becomes_an_argument_of_the_declared_type() {
        let source = |text, declared| Value::parse(text).map(|value| value.source(declared));
        assert_eq!(source("[-1, 2]", "&[i8]").unwrap(), "&[-1, 2]");
        assert_eq!(source(r#"["a\"ñ"]"#, "Vec<String>").unwrap(), r#"vec!["a\"ñ".to_string()]"#);
        assert_eq!(source("Cart { total: 1 }", "Cart"), None);
    }
}
