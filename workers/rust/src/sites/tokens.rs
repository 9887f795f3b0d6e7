//! Reports what a spell could change in tokens that only a macro can parse: its input, or an attribute's.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::{Attribute, Lit, Meta};

use super::{literals, macros, noise, Finder, Unmeasured};

const OPERATORS: [&str; 8] = ["<", "<=", ">", ">=", "==", "!=", "&&", "||"];
/// Attributes for the compiler and its tools, or whose values are only the text of logs and errors.
const INERT_ATTRIBUTES: &str = "allow cfg clippy coverage crate_name crate_type debugger_visualizer deny deprecated \
    diagnostic doc error expect export_name feature forbid ignore instrument link link_name link_ordinal link_section \
    must_use no_panic path recursion_limit repr rustfmt should_panic stable target_feature tracing type_length_limit \
    unsafe unstable warn windows_subsystem";

pub(super) fn walk_attributes(finder: &mut Finder, attributes: &[Attribute]) {
    let written = attributes.iter().filter(|attribute| !attribute.path().is_ident("doc"));
    for (meta, _) in written.flat_map(|attribute| finder.cfg.expand(&attribute.meta)) {
        let path: Vec<String> = meta.path().segments.iter().map(|segment| segment.ident.to_string()).collect();
        if INERT_ATTRIBUTES.split_whitespace().any(|name| name == path[0]) {
            continue;
        }
        let why = Unmeasured::because("values in attributes are not mutated", Some(format!("#[{}]", path.join("::"))));
        match &meta {
            Meta::Path(_) => {}
            Meta::List(list) => report(finder, list.tokens.clone(), &why),
            Meta::NameValue(pair) => finder.scoped(|finder| {
                finder.leave_out(why);
                super::walk_expression(finder, &pair.value);
            }),
        }
    }
}

/// Lists each literal, operator and condition among the tokens as unmeasured.
pub(super) fn report(finder: &mut Finder, tokens: TokenStream, why: &Unmeasured) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut rest = tokens.as_slice();
    while let [token, after @ ..] = rest {
        rest = after;
        let range = finder.range(token);
        let changeable = match (token, after) {
            (TokenTree::Punct(hash), [TokenTree::Group(attribute), after @ ..]) if hash.as_char() == '#' => {
                rest = if marks_a_test(attribute.stream()) { after_item(after) } else { after };
                false
            }
            (TokenTree::Ident(name), [TokenTree::Punct(bang), TokenTree::Group(_), after @ ..])
                if bang.as_char() == '!' && is_quiet_macro(&name.to_string()) =>
            {
                rest = after;
                false
            }
            (TokenTree::Group(group), _) => {
                report(finder, group.stream(), why);
                false
            }
            (TokenTree::Ident(word), _) => ["if", "true", "false"].iter().any(|known| word == known),
            (TokenTree::Literal(literal), _) => {
                literals::replacement(&Lit::new(literal.clone()), finder.text(&range)).is_some()
            }
            (TokenTree::Punct(_), _) => starts_an_operator(finder.source, range.start),
        };
        if changeable && finder.context.noise.is_none() {
            let why = why.clone().inside(finder.context.unmeasured.as_ref());
            finder.found.skipped.push(why.entry(finder.file, Some(range)));
        }
    }
}

fn is_quiet_macro(name: &str) -> bool {
    macros::DIRECTIVES.contains(&name)
        || noise::of_macro(name).is_some()
        || noise::first_message_argument(name) == Some(0)
}

fn marks_a_test(attribute: TokenStream) -> bool {
    let text = attribute.to_string().replace(' ', "");
    text == "test" || text == "cfg(test)" || text.ends_with("::test")
}

/// What follows the first block or semicolon.
fn after_item(tokens: &[TokenTree]) -> &[TokenTree] {
    let ends = |token: &TokenTree| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        TokenTree::Punct(mark) => mark.as_char() == ';',
        _ => false,
    };
    tokens.iter().position(ends).map_or(&[], |end| &tokens[end + 1..])
}

/// `<`, `>`, `&&` and `||` also mark generics, references and closures, so they count only between spaces.
fn starts_an_operator(source: &str, at: usize) -> bool {
    let (before, text) = source.split_at(at);
    let is_spaced = |operator: &str| {
        before.ends_with(char::is_whitespace) && text[operator.len()..].starts_with(char::is_whitespace)
    };
    let is_operator = |operator: &&str| text.starts_with(operator) && (operator.ends_with('=') || is_spaced(operator));
    let follows_a_name = before.ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == '#');
    OPERATORS.iter().any(is_operator) || text.starts_with('!') && !follows_a_name
}
