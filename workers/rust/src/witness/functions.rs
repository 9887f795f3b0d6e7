//! The functions of a file, and the text that makes each report its calls to `runtime/calls.rs`.

use std::ops::Range;

use anyhow::Result;
use syn::spanned::Spanned;
use syn::{Attribute, Block, FnArg, ImplItem, Item, Pat, ReturnType, Signature, Type, Visibility};

use super::values::is_plain_type;
use crate::sites::{Cfg, Inclusion};

pub struct Function {
    pub name: String,
    /// The inline modules and the type that hold it, outermost first.
    pub path: Vec<String>,
    pub is_method: bool,
    /// It and the inline modules around it are `pub`.
    pub is_public: bool,
    /// A receiver comes first, as `self`.
    pub parameters: Vec<Parameter>,
    pub result: String,
    pub whole: Range<usize>,
    body: Range<usize>,
    is_generic: bool,
    pub detail: Detail,
}

pub struct Parameter {
    /// `None` for a pattern.
    pub name: Option<String>,
    /// Without spaces or lifetimes.
    pub declared: String,
}

/// How much a function reports. When the compiler rejects one, the next is tried.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    ChangedArguments,
    Result,
    Nothing,
}

struct Search<'a> {
    source: &'a str,
    /// The bytes before those that syn counts.
    offset: usize,
    found: Vec<Function>,
}

/// Leaves out tests, and what a closure cannot stand in for: `async`, `const`, `impl Trait` and `!`.
pub fn all_in(source: &str) -> Result<Vec<Function>> {
    let syntax = syn::parse_file(source)?;
    let mut search = Search { source, offset: crate::sites::unparsed_start(source, &syntax), found: Vec::new() };
    search.in_items(&syntax.items, &[], true);
    Ok(search.found)
}

fn is_test(attributes: &[Attribute]) -> bool {
    matches!(Cfg::new("").inclusion(attributes), Inclusion::Test)
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

impl Search<'_> {
    fn range(&self, node: &impl Spanned) -> Range<usize> {
        let range = node.span().byte_range();
        range.start + self.offset..range.end + self.offset
    }

    fn text(&self, node: &impl Spanned) -> String {
        Vec::from_iter(self.source[self.range(node)].split_whitespace()).join(" ")
    }

    fn in_items(&mut self, items: &[Item], path: &[String], visible: bool) {
        let below = |name: String| [path, &[name]].concat();
        for item in items {
            match item {
                Item::Fn(it) if !is_test(&it.attrs) => {
                    self.add(&it.sig, &it.block, path, false, visible && is_public(&it.vis))
                }
                Item::Mod(it) if !is_test(&it.attrs) => {
                    let inner = it.content.as_ref().map_or(&[][..], |(_, items)| items);
                    self.in_items(inner, &below(it.ident.to_string()), visible && is_public(&it.vis));
                }
                Item::Impl(block) if !is_test(&block.attrs) => {
                    let name = self.text(&block.self_ty);
                    let path = below(name.split('<').next().unwrap_or_default().to_owned());
                    for item in &block.items {
                        match item {
                            ImplItem::Fn(it) if !is_test(&it.attrs) => {
                                self.add(&it.sig, &it.block, &path, true, visible && is_public(&it.vis));
                            }
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, signature: &Signature, body: &Block, path: &[String], is_method: bool, is_public: bool) {
        let result = match &signature.output {
            ReturnType::Type(_, declared) => self.text(declared),
            ReturnType::Default => "()".to_owned(),
        };
        let is_special = signature.asyncness.is_some() || signature.constness.is_some();
        let has_no_name = result == "!" || result.contains("impl ") || result.contains("//");
        let Some(first) = body.stmts.first().filter(|_| !is_special && !has_no_name) else { return };
        let parameters: Vec<Parameter> = signature.inputs.iter().map(|input| self.parameter(input)).collect();
        let can_look_again = !result.contains(['&', '\'']) && parameters.iter().any(Parameter::is_mutable);
        self.found.push(Function {
            name: signature.ident.to_string(),
            path: path.to_vec(),
            is_method,
            is_public,
            parameters,
            result,
            whole: self.range(signature).start..self.range(body).end,
            body: self.range(first).start..self.range(body).end - 1,
            is_generic: signature.generics.type_params().count() + signature.generics.const_params().count() > 0
                || self.text(signature).contains("unsafe "),
            detail: if can_look_again { Detail::ChangedArguments } else { Detail::Result },
        });
    }

    fn parameter(&self, input: &FnArg) -> Parameter {
        let FnArg::Typed(typed) = input else {
            return Parameter { name: Some("self".to_owned()), declared: self.text(input).replace(' ', "") };
        };
        let name = match &*typed.pat {
            Pat::Ident(it) if it.by_ref.is_none() && typed.attrs.is_empty() => Some(it.ident.to_string()),
            _ => None,
        };
        let declared = match &*typed.ty {
            Type::Reference(it) => {
                format!("&{}{}", if it.mutability.is_some() { "mut" } else { "" }, self.text(&it.elem))
            }
            other => self.text(other),
        };
        Parameter { name, declared: declared.replace(' ', "") }
    }
}

impl Parameter {
    pub fn is_receiver(&self) -> bool {
        self.name.as_deref() == Some("self")
    }

    fn is_mutable(&self) -> bool {
        self.name.is_some() && self.declared.starts_with("&mut")
    }
}

impl Function {
    /// A shared receiver stays as the test has it, and the other arguments must be plain data.
    pub fn can_vary(&self) -> bool {
        let can_make = |it: &Parameter| it.declared == "&self" || is_plain_type(&it.declared);
        !self.is_generic && self.parameters.iter().all(can_make) && self.parameters.iter().any(|it| !it.is_receiver())
    }

    /// The places of the parameters that are shown again after the call.
    pub fn watched(&self) -> Vec<usize> {
        let is_watched = |&at: &usize| self.detail == Detail::ChangedArguments && self.parameters[at].is_mutable();
        (0..self.parameters.len()).filter(is_watched).collect()
    }

    /// What to insert at the start and at the end of its body. `number` is its place among the file's functions.
    pub fn insertions(&self, number: usize) -> Vec<(usize, String)> {
        if self.detail == Detail::Nothing {
            return Vec::new();
        }
        let show = |it: &Parameter| match &it.name {
            Some(name) => format!("__kalku_calls::show!({name}),"),
            None => "\"_\".into(),".to_owned(),
        };
        let mut before = String::new();
        if self.can_vary() {
            let arguments =
                self.parameters.iter().map(|it| if it.is_receiver() { "self," } else { "__input.take()?," });
            let (owner, arguments) = (if self.is_method { "Self::" } else { "" }, String::from_iter(arguments));
            let call = format!("let _ = {owner}{}({arguments}); Some(())", self.name);
            before = format!("__kalku_calls::vary({number}, |__input| {{ {call} }}); ");
        }
        let arguments = String::from_iter(self.parameters.iter().map(show));
        let capture = if self.detail == Detail::Result { "move" } else { "" };
        before += &format!("let __call = __kalku_calls::enter({number}, || [{arguments}]); ");
        before += &format!("let __result = __kalku_calls::once({capture} || -> {} {{ ", self.result);
        let watched = String::from_iter(self.watched().into_iter().map(|at| show(&self.parameters[at])));
        let after = format!(" }}); __call.exit(|| [__kalku_calls::show!(__result), {watched}]); __result ");
        vec![(self.body.start, before), (self.body.end, after)]
    }
}
