//! Finds sites in the branches of `select!`, and of any macro with the same syntax.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::ParseStream;
use syn::{Expr, Pat, Token};

use super::expressions::{walk_condition, walk_expression, walk_whole_statement};
use super::{tokens, Finder, Unmeasured};

/// `pattern = future, if condition => body`, `recv(channel) -> pattern => body` or `else => body`.
pub(super) struct Branch {
    pattern: TokenStream,
    operands: Vec<Expr>,
    condition: Option<Expr>,
    body: Expr,
}

/// `why` explains the patterns, which are not changed.
pub(super) fn walk_branch(finder: &mut Finder, branch: &Branch, why: &Unmeasured) {
    tokens::report(finder, branch.pattern.clone(), why);
    for operand in &branch.operands {
        finder.context.statement = finder.range(operand);
        walk_expression(finder, operand);
    }
    if let Some(condition) = &branch.condition {
        finder.context.statement = finder.range(condition);
        walk_condition(finder, condition);
    }
    walk_whole_statement(finder, &branch.body);
}

pub(super) fn branches(input: ParseStream) -> syn::Result<Vec<Branch>> {
    // Such as `biased;`.
    if input.peek(syn::Ident) && input.peek2(Token![;]) {
        input.parse::<syn::Ident>()?;
        input.parse::<Token![;]>()?;
    }
    let mut branches = Vec::new();
    while !input.is_empty() {
        let (pattern, operands) = head(input)?;
        let mut condition = None;
        if input.parse::<Option<Token![,]>>()?.is_some() {
            input.parse::<Token![if]>()?;
            condition = Some(input.parse()?);
        }
        input.parse::<Token![=>]>()?;
        branches.push(Branch { pattern, operands, condition, body: Expr::parse_with_earlier_boundary_rule(input)? });
        input.parse::<Option<Token![,]>>()?;
    }
    Ok(branches)
}

/// The pattern and the operands of a branch.
fn head(input: ParseStream) -> syn::Result<(TokenStream, Vec<Expr>)> {
    let ahead = input.fork();
    if Pat::parse_multi_with_leading_vert(&ahead).is_ok() && ahead.peek(Token![=]) && !ahead.peek(Token![=>]) {
        let pattern = tokens_until(input, |rest| rest.cursor() == ahead.cursor())?;
        input.parse::<Token![=]>()?;
        return Ok((pattern, vec![input.parse()?]));
    }
    let word = input.parse::<TokenTree>()?.to_string();
    if !["complete", "default", "else", "recv", "send"].contains(&word.as_str()) {
        return Err(input.error("not a branch"));
    }
    let mut operands = Vec::new();
    if input.peek(syn::token::Paren) {
        let inside;
        syn::parenthesized!(inside in input);
        operands.extend(inside.parse_terminated(|it| it.parse::<Expr>(), Token![,])?);
    }
    input.parse::<Option<Token![->]>>()?;
    Ok((tokens_until(input, |rest| rest.peek(Token![=>]))?, operands))
}

fn tokens_until(input: ParseStream, ends: impl Fn(ParseStream) -> bool) -> syn::Result<TokenStream> {
    std::iter::from_fn(|| (!ends(input)).then(|| input.parse::<TokenTree>())).collect()
}
