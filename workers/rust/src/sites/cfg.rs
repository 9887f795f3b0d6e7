//! Decides what `#[cfg]` and `#[test]` attributes leave out, and which settings would bring it in.

use std::collections::HashSet;
use std::fmt;

use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, LitStr, Meta, Token};

use super::unmeasured::{Fix, Unmeasured};

const TEST_ATTRIBUTES: [&str; 6] = ["test", "bench", "rstest", "test_case", "quickcheck", "wasm_bindgen_test"];
/// Options that the compiler or its tools set, beside those that start with `target_`. No setting changes them.
const FIXED_OPTIONS: [&str; 9] = ["unix", "windows", "panic", "proc_macro", "test", "doc", "doctest", "miri", "clippy"];

/// The options that are set, as `rustc --print=cfg` writes them.
#[derive(Clone)]
pub struct Cfg(HashSet<String>);

pub enum Inclusion {
    Built,
    Test,
    LeftOut(Unmeasured),
}

/// The operand of `cfg`.
enum Predicate {
    Fixed(bool),
    Option { name: String, value: Option<String> },
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
    Not(Box<Predicate>),
}

impl Parse for Predicate {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let name = Ident::parse_any(input)?.to_string();
        if input.peek(syn::token::Paren) {
            let inner;
            syn::parenthesized!(inner in input);
            let mut operands = Vec::from_iter(Punctuated::<Predicate, Token![,]>::parse_terminated(&inner)?);
            return match (name.as_str(), operands.len()) {
                ("all", _) => Ok(Predicate::All(operands)),
                ("any", _) => Ok(Predicate::Any(operands)),
                ("not", 1) => Ok(Predicate::Not(Box::new(operands.remove(0)))),
                _ => Err(inner.error("unknown cfg operator")),
            };
        }
        let value = input.parse::<Option<Token![=]>>()?.map(|_| input.parse::<LitStr>()).transpose()?;
        Ok(name
            .parse()
            .map_or_else(|_| Predicate::Option { name, value: value.map(|it| it.value()) }, Predicate::Fixed))
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let list = |operands: &[Predicate]| operands.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Predicate::Fixed(value) => write!(formatter, "{value}"),
            Predicate::Option { name, value: None } => write!(formatter, "{name}"),
            Predicate::Option { name, value: Some(value) } => write!(formatter, "{name} = \"{value}\""),
            Predicate::All(operands) => write!(formatter, "all({})", list(operands)),
            Predicate::Any(operands) => write!(formatter, "any({})", list(operands)),
            Predicate::Not(operand) => write!(formatter, "not({operand})"),
        }
    }
}

impl Predicate {
    /// Whether it holds only in builds of tests.
    fn needs_test(&self) -> bool {
        match self {
            Predicate::Option { name, value: None } => name == "test" || name == "doctest",
            Predicate::All(operands) => operands.iter().any(Predicate::needs_test),
            Predicate::Any(operands) => !operands.is_empty() && operands.iter().all(Predicate::needs_test),
            _ => false,
        }
    }
}

impl Cfg {
    pub fn new(printed: &str) -> Cfg {
        Cfg(printed.lines().filter(|option| *option != "test").map(str::to_owned).collect())
    }

    pub fn has_feature(&self, feature: &str) -> bool {
        self.0.contains(&format!("feature=\"{feature}\""))
    }

    /// Whether code with these attributes is built, is a test, or is left out.
    pub fn inclusion(&self, attributes: &[Attribute]) -> Inclusion {
        let mut left_out: Option<Unmeasured> = None;
        for (meta, applies) in attributes.iter().flat_map(|attribute| self.expand(&attribute.meta)) {
            let name = meta.path().segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
            if TEST_ATTRIBUTES.contains(&name.as_str()) {
                return Inclusion::Test;
            }
            let list = meta.require_list().ok().filter(|_| applies && name == "cfg");
            let predicates =
                list.and_then(|list| list.parse_args_with(Punctuated::<_, Token![,]>::parse_terminated).ok());
            for predicate in predicates.into_iter().flatten().filter(|predicate| !self.holds(predicate)) {
                if predicate.needs_test() {
                    return Inclusion::Test;
                }
                let unmet = Unmeasured::not_built(format!("cfg({predicate}) is off"), self.fixes(&predicate, true));
                left_out = Some(unmet.inside(left_out.as_ref()));
            }
        }
        left_out.map_or(Inclusion::Built, Inclusion::LeftOut)
    }

    /// An attribute, or those inside it if it is a `cfg_attr`, each with whether it applies.
    pub fn expand(&self, meta: &Meta) -> Vec<(Meta, bool)> {
        let parse = |input: ParseStream| {
            let holds = self.holds(&input.parse()?);
            input.parse::<Token![,]>()?;
            Ok((holds, Punctuated::<Meta, Token![,]>::parse_terminated(input)?))
        };
        let list = meta.require_list().ok().filter(|list| list.path.is_ident("cfg_attr"));
        let Some((holds, inner)) = list.and_then(|list| list.parse_args_with(parse).ok()) else {
            return vec![(meta.clone(), true)];
        };
        inner.iter().flat_map(|meta| self.expand(meta)).map(|(meta, applies)| (meta, applies && holds)).collect()
    }

    fn holds(&self, predicate: &Predicate) -> bool {
        match predicate {
            Predicate::Fixed(value) => *value,
            Predicate::Option { name, value } => self.0.contains(&option(name, value.as_deref())),
            Predicate::All(operands) => operands.iter().all(|operand| self.holds(operand)),
            Predicate::Any(operands) => operands.iter().any(|operand| self.holds(operand)),
            Predicate::Not(operand) => !self.holds(operand),
        }
    }

    /// The changes of settings that would give the predicate the `wanted` value, if any would.
    fn fixes(&self, predicate: &Predicate, wanted: bool) -> Option<Vec<Fix>> {
        match (predicate, wanted) {
            _ if self.holds(predicate) == wanted => Some(Vec::new()),
            (Predicate::Fixed(_), _) => None,
            (Predicate::Not(operand), _) => self.fixes(operand, !wanted),
            (Predicate::All(every), true) | (Predicate::Any(every), false) => {
                Some(every.iter().map(|operand| self.fixes(operand, wanted)).collect::<Option<Vec<_>>>()?.concat())
            }
            (Predicate::All(some) | Predicate::Any(some), _) => some.iter().find_map(|it| self.fixes(it, wanted)),
            (Predicate::Option { name, value }, _) => Some(vec![match (name.as_str(), value.clone(), wanted) {
                ("feature", Some(feature), true) => Fix::FeatureOn(feature),
                ("feature", Some(feature), false) => Fix::FeatureOff(feature),
                ("debug_assertions", None, _) => Fix::Profile(if wanted { "test" } else { "release" }),
                _ if !wanted || name.starts_with("target_") || FIXED_OPTIONS.contains(&name.as_str()) => return None,
                _ => Fix::Flag(option(name, value.as_deref())),
            }]),
        }
    }
}

/// An option as rustc prints it and takes it after `--cfg`.
fn option(name: &str, value: Option<&str>) -> String {
    value.map_or(name.to_owned(), |value| format!("{name}=\"{value}\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(attributes: &str) -> String {
        let item: syn::ItemFn = syn::parse_str(&format!("{attributes} fn f() {{}}")).unwrap();
        match Cfg::new("unix\ntest\ndebug_assertions\nfeature=\"std\"").inclusion(&item.attrs) {
            Inclusion::Built => "built".to_owned(),
            Inclusion::Test => "test".to_owned(),
            Inclusion::LeftOut(why) => {
                let entry = why.entry("f.rs", None);
                format!("{} | {}", entry.detail, entry.fix)
            }
        }
    }

    #[test]
    fn code_is_built_when_every_cfg_holds() {
        for attributes in [
            "",
            "#[cfg(true)]",
            "#[cfg(not(test))]",
            "#[cfg(all())]",
            r#"#[cfg(unix,)] #[cfg(any(windows, feature = "std"))]"#,
            "#[cfg_attr(windows, cfg(false))]",
        ] {
            assert_eq!(describe(attributes), "built", "{attributes}");
        }
    }

    #[test]
    fn code_is_a_test_when_only_tests_can_have_it() {
        for attributes in [
            "#[tokio::test]",
            "#[cfg(windows)] #[test]",
            "#[cfg(all(test, windows))]",
            "#[cfg(any(test, doctest))]",
            "#[cfg_attr(not(windows), test)]",
        ] {
            assert_eq!(describe(attributes), "test", "{attributes}");
        }
    }

    #[test]
    fn code_that_is_left_out_names_its_condition_and_the_fix() {
        for (attributes, want) in [
            ("#[cfg(windows)]", "cfg(windows) is off | "),
            ("#[cfg(any())]", "cfg(any()) is off | "),
            ("#[cfg_attr(unix, cfg(false))]", "cfg(false) is off | "),
            (r#"#[cfg(all(windows, feature = "a"))]"#, r#"cfg(all(windows, feature = "a")) is off | "#),
            ("#[cfg(loom)]", "cfg(loom) is off | add --cfg=loom to RUSTFLAGS"),
            (
                r#"#[cfg(any(test, feature = "a"))]"#,
                r#"cfg(any(test, feature = "a")) is off | add "a" to rust.features in .kalku.toml"#,
            ),
            (
                r#"#[cfg(feature = "a")] #[cfg(feature = "b")]"#,
                r#"cfg(feature = "a") is off, cfg(feature = "b") is off | add "a" and "b" to rust.features in .kalku.toml"#,
            ),
            (
                r#"#[cfg(not(feature = "std"))]"#,
                r#"cfg(not(feature = "std")) is off | turn "std" off with rust.no_default_features and rust.features in .kalku.toml"#,
            ),
            (
                "#[cfg(not(debug_assertions))]",
                r#"cfg(not(debug_assertions)) is off | set rust.profile to "release" in .kalku.toml"#,
            ),
        ] {
            assert_eq!(describe(attributes), want);
        }
    }
}
