//! Walks declarations, which give sites their names and say whether their code runs at compile time.

use syn::visit::Visit;
use syn::{
    Block, Expr, FnArg, Ident, ImplItem, Item, ItemEnum, ItemImpl, ReturnType, Signature, Stmt, TraitItem, Type,
};

use super::expressions::walk_expression;
use super::macros::unread_macro;
use super::{literals, noise, returns, tokens, Finder, Unmeasured};
use crate::protocol::Unit;

pub(super) fn walk_item(finder: &mut Finder, item: &Item) {
    finder.context.declaration = finder.range(item);
    let context = &mut finder.context;
    (context.host, context.literal_host, context.opaque) = (None, None, None);
    match item {
        Item::Fn(it) if finder.enter(&it.attrs) => walk_function(finder, &it.sig, &it.block),
        Item::Const(it) if finder.enter(&it.attrs) => walk_constant(finder, &it.ident, &it.ty, &it.expr),
        Item::Static(it) if finder.enter(&it.attrs) => walk_constant(finder, &it.ident, &it.ty, &it.expr),
        Item::Enum(it) if finder.enter(&it.attrs) => walk_discriminants(finder, it),
        Item::Impl(it) if finder.enter(&it.attrs) => walk_implementation(finder, it),
        Item::Macro(it) if finder.enter(&it.attrs) => unread_macro(finder, &it.mac),
        Item::Struct(it) if finder.enter(&it.attrs) => finder.visit_fields(&it.fields),
        Item::Verbatim(tokens) => unknown_syntax(finder, tokens),
        Item::Mod(it) if it.content.is_some() && finder.enter(&it.attrs) => {
            finder.context.names.push(it.ident.to_string());
            it.content.iter().flat_map(|(_, items)| items).for_each(|item| finder.visit_item(item));
        }
        Item::Trait(it) if finder.enter(&it.attrs) => {
            finder.context.names.push(it.ident.to_string());
            it.items.iter().for_each(|item| finder.scoped(|finder| walk_trait_item(finder, item)));
        }
        _ => {}
    }
}

fn walk_trait_item(finder: &mut Finder, item: &TraitItem) {
    finder.context.declaration = finder.range(item);
    match item {
        TraitItem::Fn(it) if finder.enter(&it.attrs) => match &it.default {
            Some(body) => walk_function(finder, &it.sig, body),
            None => walk_parameters(finder, &it.sig),
        },
        TraitItem::Const(it) if finder.enter(&it.attrs) => {
            it.default.iter().for_each(|(_, value)| walk_constant(finder, &it.ident, &it.ty, value));
        }
        TraitItem::Macro(it) if finder.enter(&it.attrs) => unread_macro(finder, &it.mac),
        TraitItem::Verbatim(tokens) => unknown_syntax(finder, tokens),
        _ => {}
    }
}

pub(super) fn unknown_syntax(finder: &mut Finder, tokens: &proc_macro2::TokenStream) {
    tokens::report(finder, tokens.clone(), &Unmeasured::because("unstable syntax is not mutated", None));
}

fn walk_implementation(finder: &mut Finder, block: &ItemImpl) {
    let name = match &*block.self_ty {
        Type::Path(it) => it.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default(),
        other => finder.text(&finder.range(other)).split_whitespace().collect::<Vec<_>>().join(" "),
    };
    let implemented = block.trait_.as_ref().and_then(|(path, _)| path.segments.last());
    finder.context.in_message = implemented.is_some_and(|it| noise::is_error_text(&it.ident.to_string(), &name));
    finder.context.names.push(name);
    // An impl inside a function is used without calling that function.
    finder.context.entry = None;
    for item in &block.items {
        finder.context.declaration = finder.range(item);
        finder.scoped(|finder| match item {
            ImplItem::Fn(it) if finder.enter(&it.attrs) => walk_function(finder, &it.sig, &it.block),
            ImplItem::Const(it) if finder.enter(&it.attrs) => walk_constant(finder, &it.ident, &it.ty, &it.expr),
            ImplItem::Macro(it) if finder.enter(&it.attrs) => unread_macro(finder, &it.mac),
            ImplItem::Verbatim(tokens) => unknown_syntax(finder, tokens),
            _ => {}
        });
    }
}

fn walk_parameters(finder: &mut Finder, signature: &Signature) {
    for input in &signature.inputs {
        if let FnArg::Typed(parameter) = input {
            finder.scoped(|finder| _ = finder.enter(&parameter.attrs));
        }
    }
}

fn walk_function(finder: &mut Finder, signature: &Signature, body: &Block) {
    walk_parameters(finder, signature);
    finder.context.names.push(signature.ident.to_string());
    finder.context.is_constant = signature.constness.is_some();
    let first = body.stmts.first().filter(|_| !finder.context.is_constant);
    finder.context.entry = first.map(|statement| finder.range(statement).start);
    let is_unit = !finder.context.in_body && finder.context.unmeasured.is_none() && !reaches_outside(body);
    if let Some(start) = finder.context.entry.filter(|_| is_unit) {
        let (file, name) = (finder.file.to_owned(), finder.context.names.join("::"));
        finder.found.units.push(Unit { file, name, start, end: finder.range(body).end });
    }
    finder.context.in_body = true;
    finder.context.empty_result = match &signature.output {
        ReturnType::Type(_, declared) => returns::empty_value(declared),
        ReturnType::Default => None,
    };
    let Some((last @ Stmt::Expr(value, None), others)) = body.stmts.split_last() else {
        return finder.visit_block(body);
    };
    others.iter().for_each(|statement| finder.visit_stmt(statement));
    returns::walk_returned(finder, value, |finder| finder.visit_stmt(last));
}

fn walk_constant(finder: &mut Finder, name: &Ident, declared: &Type, value: &Expr) {
    finder.context.names.push(name.to_string());
    finder.context.statement = finder.between(name, value);
    finder.context.is_constant = true;
    if !literals::is_greatest_of(declared, value) {
        walk_expression(finder, value);
    }
}

/// Proposes a discriminant only where the next number is free, for it and the variants that count on from it.
fn walk_discriminants(finder: &mut Finder, declared: &ItemEnum) {
    let values = |raised: Option<usize>| -> Option<Vec<u128>> {
        let mut values: Vec<u128> = Vec::new();
        for (index, variant) in declared.variants.iter().enumerate() {
            values.push(match &variant.discriminant {
                Some((_, value)) => literals::integer(value)?.checked_add((raised == Some(index)).into())?,
                None => values.last().map_or(Some(0), |last| last.checked_add(1))?,
            });
        }
        values.sort_unstable();
        Some(values)
    };
    finder.context.names.push(declared.ident.to_string());
    finder.context.is_constant = true;
    for (index, variant) in declared.variants.iter().enumerate() {
        finder.scoped(|finder| {
            if !finder.enter(&variant.attrs) {
                return;
            }
            finder.visit_fields(&variant.fields);
            let Some((_, value)) = &variant.discriminant else { return };
            match values(Some(index)) {
                Some(values) if values.windows(2).any(|pair| pair[0] == pair[1]) => return,
                Some(_) => {}
                None => {
                    finder.leave_out(Unmeasured::because("an enum with computed discriminants is not mutated", None))
                }
            }
            finder.context.statement = finder.between(&variant.ident, value);
            walk_expression(finder, value);
        });
    }
}

/// Whether a body declares what can act without a call of its function, such as an `impl` or an exported item.
fn reaches_outside(body: &Block) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_item(&mut self, item: &Item) {
            match item {
                Item::Use(_) => {}
                Item::Fn(it) if it.attrs.is_empty() => self.visit_block(&it.block),
                Item::Const(it) if it.attrs.is_empty() => self.visit_expr(&it.expr),
                _ => self.0 = true,
            }
        }
    }
    let mut search = Search(false);
    search.visit_block(body);
    search.0
}
