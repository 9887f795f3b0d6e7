//! Decides what `#[cfg]` and `#[test]` attributes leave out.

use std::collections::HashSet;

use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Lit, Meta, MetaList, Token};

/// The options that are set, as `rustc --print=cfg` writes them.
#[derive(Clone)]
pub struct Cfg(HashSet<String>);

pub enum Inclusion {
    Built,
    Test,
    LeftOut,
}

/// One operand of `cfg`: `true` and `false` are keywords, and so not a `Meta`.
enum Predicate {
    Fixed(bool),
    Option(Box<Meta>),
}

impl syn::parse::Parse for Predicate {
    fn parse(input: syn::parse::ParseStream) -> syn::Result<Self> {
        if input.peek(syn::LitBool) {
            return Ok(Predicate::Fixed(input.parse::<syn::LitBool>()?.value));
        }
        input.parse().map(Predicate::Option)
    }
}

fn operands(list: &MetaList) -> Vec<Predicate> {
    list.parse_args_with(Punctuated::<Predicate, Token![,]>::parse_terminated).into_iter().flatten().collect()
}

impl Cfg {
    pub fn new(printed: &str) -> Cfg {
        Cfg(printed.lines().filter(|option| *option != "test").map(str::to_owned).collect())
    }

    pub fn inclusion(&self, attributes: &[Attribute]) -> Inclusion {
        let mut inclusion = Inclusion::Built;
        for attribute in attributes {
            let name = attribute.path().segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
            match (name.as_str(), &attribute.meta) {
                ("test" | "bench" | "rstest" | "test_case" | "quickcheck", _) => return Inclusion::Test,
                ("cfg", Meta::List(list)) if !operands(list).iter().all(|predicate| self.holds(predicate)) => {
                    if operands(list).iter().any(needs_test) {
                        return Inclusion::Test;
                    }
                    inclusion = Inclusion::LeftOut;
                }
                _ => {}
            }
        }
        inclusion
    }

    fn holds(&self, predicate: &Predicate) -> bool {
        let meta = match predicate {
            Predicate::Fixed(value) => return *value,
            Predicate::Option(meta) => meta.as_ref(),
        };
        let name = meta.path().get_ident().map(ToString::to_string).unwrap_or_default();
        match meta {
            Meta::Path(_) => self.0.contains(&name),
            Meta::NameValue(pair) => {
                let Expr::Lit(ExprLit { lit: Lit::Str(value), .. }) = &pair.value else { return false };
                self.0.contains(&format!("{name}=\"{}\"", value.value()))
            }
            Meta::List(list) if name == "any" => operands(list).iter().any(|operand| self.holds(operand)),
            Meta::List(list) => operands(list).iter().all(|operand| self.holds(operand)) != (name == "not"),
        }
    }
}

fn needs_test(predicate: &Predicate) -> bool {
    let Predicate::Option(meta) = predicate else { return false };
    match meta.as_ref() {
        Meta::Path(path) => path.is_ident("test") || path.is_ident("doctest"),
        Meta::List(list) => !list.path.is_ident("not") && operands(list).iter().any(needs_test),
        Meta::NameValue(_) => false,
    }
}
