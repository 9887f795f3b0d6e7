//! Finds the sites of a file in its syntax tree.

mod arithmetic;
mod arms;
mod cfg;
mod expressions;
mod items;
mod literals;
mod macros;
pub mod modules;
mod noise;
mod operators;
mod returns;
mod select;
mod tokens;
mod unmeasured;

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
pub use unmeasured::{Fix, Unmeasured};

pub const SPELLS: [&str; 7] = ["arm", "compare", "connect", "negate", "literal", "arithmetic", "return"];

/// A way to put a site behind the switch. Ranges are bytes of the file; `rewrite.rs` has the code of each.
#[derive(Clone, Deserialize, Serialize)]
pub enum Form {
    /// The expression `host` is written twice, with the wekufe and without.
    Either {
        host: Range<usize>,
    },
    /// The same for a macro call, whose copy may make the compiler evaluate the wekufe.
    EitherCall {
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
    /// The wekufe needs a build of its own; the schemata only record that its function was entered.
    Reach {
        at: usize,
    },
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Guard {
    pub range: Range<usize>,
    /// The guard binds less tightly than `&&`, and so needs brackets. Other guards get none, since `if let` forbids them.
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
    /// The item that the last of the names belongs to.
    declaration: Range<usize>,
    /// The empty value of the type that a `return` here gives, if that is known.
    empty_result: Option<String>,
    statement: Range<usize>,
    calls: Vec<String>,
    noise: Option<&'static str>,
    /// Strings here are the text of an error.
    in_message: bool,
    /// The code is evaluated by the compiler, where the switch cannot be asked.
    is_constant: bool,
    /// Where the enclosing function's body starts. `None` in a `const fn`, which the compiler may call.
    entry: Option<usize>,
    /// The code is part of a function's body.
    in_body: bool,
    /// The innermost expression whose value is all that its surroundings use.
    host: Option<Range<usize>>,
    /// The expression that a literal must be switched with, for the compiler to promote, infer and lint it as usual.
    literal_host: Option<Range<usize>>,
    /// Set inside a macro call that may read its arguments as text. It holds the form that switches the whole call, if any.
    opaque: Option<Option<Form>>,
    /// Why the code gets no wekufe. Its sites are reported as unmeasured.
    unmeasured: Option<Unmeasured>,
}

struct Finder<'a> {
    file: &'a str,
    source: &'a str,
    /// The bytes before those that syn counts: a byte order mark and a `#!` line.
    offset: usize,
    cfg: &'a Cfg,
    spells: &'a [String],
    context: Context,
    found: Found,
    /// How many sites there are so far, of all spells.
    proposed: usize,
}

/// The sites of some spells in a file. With `unmeasured`, all of them are reported as that instead.
pub fn find(tree: &Path, file: &str, cfg: &Cfg, spells: &[String], unmeasured: Option<Unmeasured>) -> Result<Found> {
    let source = std::fs::read_to_string(tree.join(file));
    let found = source
        .with_context(|| format!("cannot read {file}; save it as UTF-8, or list it in run.exclude"))
        .and_then(|source| find_in(&source, file, cfg, spells, unmeasured.clone()));
    match (found, unmeasured) {
        // A file that is not built need not be valid Rust.
        (Err(_), Some(why)) => Ok(Found::skipping(file, &why)),
        (found, _) => found,
    }
}

fn find_in(source: &str, file: &str, cfg: &Cfg, spells: &[String], unmeasured: Option<Unmeasured>) -> Result<Found> {
    if noise::is_generated(source) {
        return Ok(Found::skipping(file, &Unmeasured::because("generated", None)));
    }
    let syntax = match syn::parse_file(source) {
        Ok(syntax) => syntax,
        Err(_) if syn::parse_str::<syn::Expr>(source).is_ok() => {
            return Ok(Found::skipping(file, &Unmeasured::because("included as an expression, not as a module", None)));
        }
        Err(error) => {
            let line = error.span().start().line;
            return Err(anyhow!("{file}:{line}: kalku cannot parse this ({error}); list the file in run.exclude"));
        }
    };
    let offset = unparsed_start(source, &syntax);
    let context = Context { unmeasured, ..Context::default() };
    let mut finder = Finder { file, source, offset, cfg, spells, context, found: Found::default(), proposed: 0 };
    if finder.enter(&syntax.attrs) {
        syntax.items.iter().for_each(|item| finder.visit_item(item));
    }
    Ok(finder.found)
}

/// The bytes before those that syn counts: a byte order mark and a `#!` line.
pub fn unparsed_start(source: &str, syntax: &syn::File) -> usize {
    source.len() - source.trim_start_matches('\u{feff}').len() + syntax.shebang.as_ref().map_or(0, String::len)
}

/// The text of a file less its units: all that decides what cargo builds, and how.
pub fn outline(tree: &Path, file: &str, cfg: &Cfg) -> Result<String> {
    let mut text = std::fs::read_to_string(tree.join(file))?;
    let units = find_in(&text, file, cfg, &[], None)?.units;
    units.iter().rev().for_each(|unit| text.replace_range(unit.start..unit.end, ""));
    Ok(text)
}

impl Found {
    pub fn skipping(file: &str, why: &Unmeasured) -> Found {
        Found { skipped: vec![why.entry(file, None)], ..Found::default() }
    }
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

    /// Takes a node's attributes into the context. Returns false for a test, which is not walked.
    fn enter(&mut self, attributes: &[syn::Attribute]) -> bool {
        match self.cfg.inclusion(attributes) {
            Inclusion::Built => {}
            Inclusion::Test => return false,
            Inclusion::LeftOut(why) => self.leave_out(why),
        }
        tokens::walk_attributes(self, attributes);
        true
    }

    /// Reports the sites in the rest of this scope as unmeasured.
    fn leave_out(&mut self, why: Unmeasured) {
        self.context.unmeasured = Some(why.inside(self.context.unmeasured.as_ref()));
    }

    /// Adds a site whose best form is `form`, where the context allows that, and returns it if it is kept.
    fn add(&mut self, spell: &str, range: Range<usize>, replacement: String, form: Option<Form>) -> Option<&mut Site> {
        self.proposed += 1;
        if !self.spells.iter().any(|wanted| wanted == spell) {
            return None;
        }
        if let Some(why) = &self.context.unmeasured {
            self.found.skipped.extend(self.context.noise.is_none().then(|| why.entry(self.file, Some(range))));
            return None;
        }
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
            declaration: [context.declaration.start, context.declaration.end],
            noise: context.noise.map(str::to_owned),
            calls: context.calls.clone(),
            forms,
            ..Site::default()
        });
        self.found.sites.last_mut()
    }
}

/// The walk. Types and generics hold no sites, and `enter` reads attributes.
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
        self.scoped(|finder| {
            if finder.enter(&field.attrs) {
                let is_text = matches!(&field.member, syn::Member::Named(name) if name == "msg" || name == "message");
                finder.context.in_message |= is_text;
                walk_expression(finder, &field.expr);
            }
        });
    }

    fn visit_field(&mut self, field: &syn::Field) {
        self.scoped(|finder| _ = finder.enter(&field.attrs));
    }

    fn visit_pat(&mut self, pattern: &syn::Pat) {
        walk_pattern(self, pattern, None);
    }
}

#[cfg(test)]
mod tests;
