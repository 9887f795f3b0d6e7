//! Finds sites in the arguments of macro calls, where those are ordinary Rust.

use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Block, Expr, ExprLit, Lit, Macro, Pat, Token};

use super::arms::walk_pattern;
use super::expressions::walk_expression;
use super::literals::walk_literal_in;
use super::{noise, select, tokens, Finder, Form, Unmeasured};

/// Their arguments are read by the compiler, like an attribute's.
pub(super) const DIRECTIVES: [&str; 11] = [
    "cfg",
    "compile_error",
    "env",
    "include",
    "include_bytes",
    "include_str",
    "is_aarch64_feature_detected",
    "is_x86_feature_detected",
    "offset_of",
    "option_env",
    "stringify",
];
/// Their literals become part of the program, but only the compiler can read them.
const EXPANDED: [&str; 3] = ["asm", "concat", "global_asm"];
/// They only evaluate their arguments, which may therefore be rewritten in place.
const TRANSPARENT: [&str; 7] = ["format", "format_args", "print", "println", "vec", "write", "writeln"];
/// They take statements, and run them as written.
const STREAMS: [&str; 2] = ["stream", "try_stream"];
/// They take branches, and run them as written.
const SELECTS: [&str; 2] = ["select", "select_biased"];

fn name_of(call: &Macro) -> String {
    call.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

/// Reports a macro whose tokens only the macro itself can read.
pub(super) fn unread_macro(finder: &mut Finder, call: &Macro) {
    let name = name_of(call);
    let why = match name.as_str() {
        "macro_rules" => Unmeasured::because("macro_rules! bodies are not mutated", None),
        _ if DIRECTIVES.contains(&name.as_str()) => return,
        _ => unread_input(&name),
    };
    tokens::report(finder, call.tokens.clone(), &why);
}

fn unread_input(name: &str) -> Unmeasured {
    Unmeasured::because(format!("the input of {name}! is not mutated"), None)
}

pub(super) fn walk_macro_call(finder: &mut Finder, call: &Macro, is_expression: bool) {
    let name = name_of(call);
    if DIRECTIVES.contains(&name.as_str()) || EXPANDED.contains(&name.as_str()) {
        return unread_macro(finder, call);
    }
    let path: Vec<String> = call.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    finder.context.calls.push(path.join("::"));
    finder.context.noise = finder.context.noise.or(noise::of_macro(&name));
    let is_transparent = TRANSPARENT.contains(&name.as_str());
    let whole = is_expression.then(|| finder.range(call));
    let whole = whole.map(|host| if is_transparent { Form::Either { host } } else { Form::EitherCall { host } });
    let outer_call = finder.context.opaque.clone();
    if !is_transparent {
        finder.context.opaque.get_or_insert(whole.clone());
    }

    if name == "matches" {
        let Ok((value, pattern, guard)) = call.parse_body_with(matches_input) else {
            return unread_macro(finder, call);
        };
        walk_expression(finder, &value);
        walk_pattern(finder, &pattern, None);
        return guard.iter().for_each(|guard| walk_expression(finder, guard));
    }
    let Ok(arguments) = call.parse_body_with(arguments) else {
        if STREAMS.contains(&name.as_str()) || SELECTS.contains(&name.as_str()) {
            finder.context.opaque = outer_call;
        }
        return walk_own_syntax(finder, call, &name);
    };
    for (index, argument) in arguments.iter().enumerate() {
        if noise::first_message_argument(&name) == Some(index) {
            finder.context.noise.get_or_insert("message");
        }
        let is_last = index + 1 == arguments.len();
        match argument {
            Expr::Lit(ExprLit { lit: literal @ Lit::Str(text), .. }) if is_format(&name, index, &text.value()) => {
                // Without its placeholders, a format refuses the arguments after it.
                if is_last {
                    walk_literal_in(finder, literal, whole.clone());
                }
            }
            _ => walk_expression(finder, argument),
        }
    }
}

/// Walks the ordinary code in a macro's input that is not a list of expressions.
fn walk_own_syntax(finder: &mut Finder, call: &Macro, name: &str) {
    // Under a name of their own, these sites do not count in the ordinals, and so the ids, of those around the macro.
    finder.context.names.push(format!("{name}!"));
    (finder.context.host, finder.context.literal_host) = (None, None);
    if STREAMS.contains(&name) {
        finder.context.empty_result = None;
    }
    if let Ok(branches) = call.parse_body_with(select::branches) {
        branches.iter().for_each(|branch| select::walk_branch(finder, branch, &unread_input(name)));
    } else if let (true, Ok(statements)) = (STREAMS.contains(&name), call.parse_body_with(Block::parse_within)) {
        statements.iter().for_each(|statement| finder.visit_stmt(statement));
    } else {
        unread_macro(finder, call);
    }
}

fn is_format(name: &str, index: usize, text: &str) -> bool {
    match name {
        "vec" => false,
        "write" | "writeln" => index == 1,
        _ if TRANSPARENT.contains(&name) => index == 0,
        _ => text.contains('{'),
    }
}

/// `a, b, c` or `a; n`.
fn arguments(input: ParseStream) -> syn::Result<Vec<Expr>> {
    if input.is_empty() {
        return Ok(Vec::new());
    }
    let first = input.parse()?;
    if input.parse::<Option<Token![;]>>()?.is_none() && !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok([first].into_iter().chain(Punctuated::<Expr, Token![,]>::parse_terminated(input)?).collect())
}

fn matches_input(input: ParseStream) -> syn::Result<(Expr, Pat, Option<Expr>)> {
    let value = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
    input.parse::<Option<Token![,]>>()?;
    Ok((value, pattern, guard))
}
