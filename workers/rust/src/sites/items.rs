//! Walks declarations, which give sites their names and say whether their code runs at compile time.

use syn::visit::Visit;
use syn::{Block, Expr, Ident, ImplItem, Item, ItemEnum, ItemImpl, Signature, TraitItem, Type};

use super::{literals, noise, Finder};
use crate::protocol::Unit;

impl Finder<'_> {
    pub(super) fn item(&mut self, item: &Item) {
        let context = &mut self.context;
        (context.host, context.literal_host, context.opaque) = (None, None, None);
        match item {
            Item::Fn(it) if self.is_built(&it.attrs, it) => self.function(&it.sig, &it.block),
            Item::Const(it) if self.is_built(&it.attrs, it) => self.constant(&it.ident, &it.ty, &it.expr),
            Item::Static(it) if self.is_built(&it.attrs, it) => self.constant(&it.ident, &it.ty, &it.expr),
            Item::Enum(it) if self.is_built(&it.attrs, it) => self.discriminants(it),
            Item::Impl(it) if self.is_built(&it.attrs, it) => self.implementation(it),
            Item::Macro(it) if self.is_built(&it.attrs, it) => self.unread_macro(&it.mac),
            Item::Mod(it) if it.content.is_some() && self.is_built(&it.attrs, it) => {
                self.context.names.push(it.ident.to_string());
                it.content.iter().flat_map(|(_, items)| items).for_each(|item| self.visit_item(item));
            }
            Item::Trait(it) if self.is_built(&it.attrs, it) => {
                self.context.names.push(it.ident.to_string());
                it.items.iter().for_each(|item| self.scoped(|finder| finder.trait_item(item)));
            }
            _ => {}
        }
    }

    fn trait_item(&mut self, item: &TraitItem) {
        match item {
            TraitItem::Fn(it) if self.is_built(&it.attrs, it) => {
                it.default.iter().for_each(|body| self.function(&it.sig, body));
            }
            TraitItem::Const(it) if self.is_built(&it.attrs, it) => {
                it.default.iter().for_each(|(_, value)| self.constant(&it.ident, &it.ty, value));
            }
            TraitItem::Macro(it) if self.is_built(&it.attrs, it) => self.unread_macro(&it.mac),
            _ => {}
        }
    }

    fn implementation(&mut self, block: &ItemImpl) {
        let name = match &*block.self_ty {
            Type::Path(it) => it.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default(),
            other => self.text(&self.range(other)).split_whitespace().collect::<Vec<_>>().join(" "),
        };
        let implemented = block.trait_.as_ref().and_then(|(path, _)| path.segments.last());
        self.context.in_message = implemented.is_some_and(|it| noise::words_an_error(&it.ident.to_string(), &name));
        self.context.names.push(name);
        // An impl inside a function is used without calling that function.
        self.context.entry = None;
        for item in &block.items {
            self.scoped(|finder| match item {
                ImplItem::Fn(it) if finder.is_built(&it.attrs, it) => finder.function(&it.sig, &it.block),
                ImplItem::Const(it) if finder.is_built(&it.attrs, it) => finder.constant(&it.ident, &it.ty, &it.expr),
                ImplItem::Macro(it) if finder.is_built(&it.attrs, it) => finder.unread_macro(&it.mac),
                _ => {}
            });
        }
    }

    fn function(&mut self, signature: &Signature, body: &Block) {
        self.context.names.push(signature.ident.to_string());
        self.context.is_constant = signature.constness.is_some();
        let first = body.stmts.first().filter(|_| !self.context.is_constant);
        self.context.entry = first.map(|statement| self.range(statement).start);
        if let Some(start) = self.context.entry.filter(|_| !self.context.in_body && !reaches_outside(body)) {
            let (file, name) = (self.file.to_owned(), self.context.names.join("::"));
            self.found.units.push(Unit { file, name, start, end: self.range(body).end });
        }
        self.context.in_body = true;
        self.visit_block(body);
    }

    fn constant(&mut self, name: &Ident, declared: &Type, value: &Expr) {
        self.context.names.push(name.to_string());
        self.context.statement = self.between(name, value);
        self.context.is_constant = true;
        if !literals::is_greatest_of(declared, value) {
            self.expression(value);
        }
    }

    /// Proposes a discriminant only where the next number is free, for it and the variants that count on from it.
    fn discriminants(&mut self, declared: &ItemEnum) {
        let values = |raised: Option<usize>| -> Option<Vec<u128>> {
            let mut values: Vec<u128> = Vec::new();
            for (place, variant) in declared.variants.iter().enumerate() {
                values.push(match &variant.discriminant {
                    Some((_, value)) => literals::integer(value)?.checked_add((raised == Some(place)).into())?,
                    None => values.last().map_or(Some(0), |last| last.checked_add(1))?,
                });
            }
            values.sort_unstable();
            Some(values)
        };
        self.context.names.push(declared.ident.to_string());
        self.context.is_constant = true;
        for (place, variant) in declared.variants.iter().enumerate() {
            let Some((_, value)) = &variant.discriminant else { continue };
            let is_free = values(Some(place)).is_some_and(|values| values.windows(2).all(|pair| pair[0] != pair[1]));
            if is_free && self.is_built(&variant.attrs, variant) {
                self.context.statement = self.between(&variant.ident, value);
                self.expression(value);
            }
        }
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
