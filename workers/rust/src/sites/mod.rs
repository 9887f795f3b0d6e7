//! Finds the sites of a file in its syntax tree.

mod arms;
mod cfg;
mod expressions;
mod items;
mod literals;
mod macros;
mod noise;
mod operators;

use std::ops::Range;
use std::path::Path;

use anyhow::{anyhow, Context as _, Result};
use serde::{Deserialize, Serialize};
use syn::spanned::Spanned;
use syn::visit::Visit;

use crate::protocol::{Site, Skipped, Unit};
use arms::walk_pattern;
pub use cfg::{Cfg, Inclusion};
use expressions::{walk_expression, walk_statement};
use items::walk_item;

pub const NOT_BUILT: &str = "not built here";

/// A way to put a site behind the switch. Ranges are bytes of the file; `rewrite.rs` has the code of each.
#[derive(Clone, Deserialize, Serialize)]
pub enum Form {
    /// The expression `host` is written twice, with the wekufe and without.
    Either {
        host: Range<usize>,
    },
    Flip {
        condition: Range<usize>,
    },
    DropNot {
        whole: Range<usize>,
    },
    Compare {
        whole: Range<usize>,
        operator: Range<usize>,
        new: String,
    },
    Connect {
        whole: Range<usize>,
        operator: Range<usize>,
    },
    DropArm {
        pattern: Range<usize>,
        guard: Option<Guard>,
    },
    /// A copy of the arm, with the wekufe in its pattern, takes its place.
    OtherArm {
        pattern: Range<usize>,
        guard: Option<Guard>,
        body: Range<usize>,
    },
    /// The wekufe needs a build of its own; the switched build only notes that its function was entered.
    Reach {
        at: usize,
    },
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Guard {
    pub range: Range<usize>,
    /// It binds less tightly than `&&`. Others get no brackets, which `if let` forbids.
    loose: bool,
}

impl Guard {
    pub fn brackets(&self) -> (&str, &str) {
        if self.loose {
            ("(", ")")
        } else {
            ("", "")
        }
    }
}

#[derive(Default)]
pub struct Found {
    pub sites: Vec<Site>,
    pub skipped: Vec<Skipped>,
    pub units: Vec<Unit>,
    /// Where the body of each `loop` and `while` starts.
    pub loops: Vec<usize>,
}

/// What the code around a node says about the sites in it.
#[derive(Clone, Default)]
struct Context {
    names: Vec<String>,
    statement: Range<usize>,
    calls: Vec<String>,
    noise: Option<&'static str>,
    /// Strings here are the text of an error.
    in_message: bool,
    /// The code is evaluated by the compiler, where the switch cannot be asked.
    is_constant: bool,
    /// Where the enclosing function's body starts, unless the compiler may be its caller.
    entry: Option<usize>,
    /// The code is part of a function's body.
    in_body: bool,
    /// The innermost expression whose value is all that its surroundings use.
    host: Option<Range<usize>>,
    /// The expression that a literal must be switched with, for the compiler to promote, infer and lint it as usual.
    literal_host: Option<Range<usize>>,
    /// The outermost macro call that may look at its arguments' text, and the form it can take.
    opaque: Option<Option<Form>>,
}

struct Finder<'a> {
    file: &'a str,
    source: &'a str,
    /// The bytes before those that syn counts: a byte order mark and a `#!` line.
    offset: usize,
    cfg: &'a Cfg,
    context: Context,
    found: Found,
}

pub fn find(tree: &Path, file: &str, cfg: &Cfg) -> Result<Found> {
    let source = std::fs::read_to_string(tree.join(file)).with_context(|| format!("cannot read {file}"))?;
    let whole = |reason: &str| {
        let skipped = vec![Skipped { file: file.to_owned(), reason: reason.to_owned(), part: None }];
        Ok(Found { skipped, ..Found::default() })
    };
    if noise::is_generated(&source) {
        return whole("generated");
    }
    let syntax = match syn::parse_file(&source) {
        Ok(syntax) => syntax,
        Err(_) if syn::parse_str::<syn::Expr>(&source).is_ok() => {
            return whole("included as an expression, not as a module")
        }
        Err(error) => {
            let line = error.span().start().line;
            return Err(anyhow!("{file}:{line}: kalku cannot parse this ({error}); list the file in run.exclude"));
        }
    };
    let mark = source.len() - source.trim_start_matches('\u{feff}').len();
    let offset = mark + syntax.shebang.as_ref().map_or(0, String::len);
    let mut finder =
        Finder { file, source: &source, offset, cfg, context: Context::default(), found: Found::default() };
    if finder.is_built(&syntax.attrs, &syntax) {
        syntax.items.iter().for_each(|item| finder.visit_item(item));
    }
    Ok(finder.found)
}

/// The text of a file less its units: all that decides what cargo builds, and how.
pub fn outline(tree: &Path, file: &str, cfg: &Cfg) -> Result<String> {
    let mut text = std::fs::read_to_string(tree.join(file))?;
    find(tree, file, cfg)?.units.iter().rev().for_each(|unit| text.replace_range(unit.start..unit.end, ""));
    Ok(text)
}

impl Finder<'_> {
    fn range(&self, node: &impl Spanned) -> Range<usize> {
        self.between(node, node)
    }

    fn between(&self, first: &impl Spanned, last: &impl Spanned) -> Range<usize> {
        first.span().byte_range().start + self.offset..last.span().byte_range().end + self.offset
    }

    fn text(&self, range: &Range<usize>) -> &str {
        &self.source[range.clone()]
    }

    /// Visits with a context that `visit` may change freely.
    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.context.clone();
        visit(self);
        self.context = outer;
    }

    /// Whether the node is part of the product on this machine. If only other settings would build it, says so.
    fn is_built(&mut self, attributes: &[syn::Attribute], node: &impl Spanned) -> bool {
        match self.cfg.inclusion(attributes) {
            cfg::Inclusion::Built => return true,
            cfg::Inclusion::Test => {}
            cfg::Inclusion::LeftOut => self.skip(self.range(node), NOT_BUILT),
        }
        false
    }

    fn skip(&mut self, part: Range<usize>, reason: &str) {
        self.found.skipped.push(Skipped { file: self.file.to_owned(), reason: reason.to_owned(), part: Some(part) });
    }

    /// Adds a site whose best form is `form`, where the context allows that.
    fn add(&mut self, spell: &str, range: Range<usize>, replacement: String, form: Option<Form>) -> &mut Site {
        let context = &self.context;
        let mut forms: Vec<Form> = match &context.opaque {
            _ if context.is_constant => Vec::new(),
            Some(call) => call.iter().cloned().collect(),
            None => {
                let holds = |host: &Range<usize>| host.start <= range.start && range.end <= host.end && *host != range;
                let host = context.host.clone().filter(holds);
                form.into_iter().chain(host.map(|host| Form::Either { host })).collect()
            }
        };
        forms.extend(context.entry.map(|at| Form::Reach { at }));
        self.found.sites.push(Site {
            file: self.file.to_owned(),
            start: range.start,
            end: range.end,
            replacement,
            spell: spell.to_owned(),
            enclosing: context.names.join("::"),
            statement: [context.statement.start, context.statement.end],
            noise: context.noise.map(str::to_owned),
            calls: context.calls.clone(),
            forms,
            ..Site::default()
        });
        self.found.sites.last_mut().expect("a site was just added")
    }
}

/// The walk. Types, attributes and generics hold no sites.
impl<'ast> Visit<'ast> for Finder<'_> {
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_generics(&mut self, _: &syn::Generics) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}

    fn visit_item(&mut self, item: &syn::Item) {
        self.scoped(|finder| walk_item(finder, item));
    }

    fn visit_stmt(&mut self, statement: &syn::Stmt) {
        self.scoped(|finder| walk_statement(finder, statement));
    }

    fn visit_expr(&mut self, expression: &syn::Expr) {
        walk_expression(self, expression);
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        if self.is_built(&field.attrs, field) {
            self.scoped(|finder| {
                let is_text = matches!(&field.member, syn::Member::Named(name) if name == "msg" || name == "message");
                finder.context.in_message |= is_text;
                walk_expression(finder, &field.expr);
            });
        }
    }

    fn visit_pat(&mut self, pattern: &syn::Pat) {
        walk_pattern(self, pattern, None);
    }
}
