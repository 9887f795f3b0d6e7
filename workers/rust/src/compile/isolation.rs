//! Decides from the identifiers in a crate's source how isolated its tests are. In doubt, they share state.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::ext::IdentExt;

use super::crates::{sources_in, Crates};
use crate::run::program::Isolation;
use crate::shim::Invocation;
use crate::sites::Inclusion;

/// Identifiers through which code can keep memory between tests, or reach outside its process.
const STATEFUL: [&str; 12] =
    ["static", "env", "fs", "net", "os", "process", "stdin", "extern", "asm", "set_hook", "take_hook", "proc_macro"];
/// The methods by which a `Path` reads the file system, with no mention of `fs`.
const PATH_QUERIES: [&str; 10] = [
    "canonicalize",
    "exists",
    "is_dir",
    "is_file",
    "is_symlink",
    "metadata",
    "read_dir",
    "read_link",
    "symlink_metadata",
    "try_exists",
];
/// Identifiers through which a result can depend on chance, or on how busy the machine is.
const UNSTEADY: [&str; 5] = ["Instant", "RandomState", "SystemTime", "UNIX_EPOCH", "thread"];
/// Libraries that keep nothing which a test could see.
const STATELESS_CRATES: [&str; 15] = [
    "anyhow",
    "arrayvec",
    "bitflags",
    "either",
    "indoc",
    "itertools",
    "itoa",
    "memchr",
    "pretty_assertions",
    "serde",
    "serde_json",
    "smallvec",
    "thiserror",
    "unicode_segmentation",
    "unicode_width",
];

pub struct IsolationCheck<'a> {
    crates: &'a Crates<'a>,
    /// The results so far, by the stem of a compilation.
    known: HashMap<String, Isolation>,
}

impl<'a> IsolationCheck<'a> {
    pub fn new(crates: &'a Crates<'a>) -> Self {
        IsolationCheck { crates, known: HashMap::new() }
    }

    /// The isolation of a compilation that has been built, with the libraries that it uses.
    pub fn of(&mut self, compilation: &Invocation) -> Isolation {
        if !self.known.contains_key(&compilation.stem()) {
            let isolation = self.judge(compilation);
            self.known.insert(compilation.stem(), isolation);
        }
        self.known[&compilation.stem()]
    }

    fn judge(&mut self, compilation: &Invocation) -> Isolation {
        let Ok(sources) = sources_in(&compilation.output().with_extension("d"), compilation) else {
            return Isolation::Shared;
        };
        let mut named = HashSet::new();
        for source in sources {
            match words_of(&source) {
                Some(words) if isolation_of(&words) != Isolation::Shared => named.extend(words),
                _ if self.is_left_out(&source, compilation) => {}
                _ => return Isolation::Shared,
            }
        }
        // Cargo hands every test all the dependencies, whether it uses them or not.
        let used = compilation.values("--extern").filter_map(|it| it.split_once('=')).filter(|it| named.contains(it.0));
        let of_libraries = used.map(|(name, library)| {
            match self.crates.compilations.iter().find(|own| library.contains(&format!("/lib{}.", own.stem()))) {
                Some(own) => self.of(own),
                None if STATELESS_CRATES.contains(&name) => Isolation::Hermetic,
                None => Isolation::Shared,
            }
        });
        of_libraries.fold(isolation_of(&named), Isolation::min)
    }

    /// Whether the file starts with a `#![cfg]` that is off.
    fn is_left_out(&self, source: &Path, compilation: &Invocation) -> bool {
        let text = std::fs::read_to_string(source).ok().filter(|text| text.contains("#![cfg("));
        let file = text.and_then(|text| syn::parse_file(&text).ok());
        file.is_some_and(|file| {
            self.crates.cfg_of(compilation).is_ok_and(|cfg| matches!(cfg.inclusion(&file.attrs), Inclusion::LeftOut(_)))
        })
    }
}

/// Whether some source names a way to files, the network, other processes or foreign code.
pub fn reaches_outside(source: &str) -> bool {
    let mut words = HashSet::new();
    let parsed = source.parse().map(|tokens| gather(tokens, &mut words));
    parsed.is_err() || ["fs", "net", "os", "process", "extern", "asm", "libc"].iter().any(|word| words.contains(*word))
}

fn isolation_of(words: &HashSet<String>) -> Isolation {
    let names = |list: &[&str]| list.iter().any(|word| words.contains(*word));
    if names(&STATEFUL) || names(&["Path", "PathBuf"]) && names(&PATH_QUERIES) {
        Isolation::Shared
    } else if names(&UNSTEADY) {
        Isolation::Stateless
    } else {
        Isolation::Hermetic
    }
}

/// The identifiers in a file. A data file that `include_bytes!` reads has none, and unreadable Rust gives `None`.
fn words_of(source: &Path) -> Option<HashSet<String>> {
    let mut words = HashSet::new();
    match std::fs::read_to_string(source).ok().and_then(|text| text.parse().ok()) {
        Some(tokens) => gather(tokens, &mut words),
        None if source.extension().is_some_and(|extension| extension == "rs") => return None,
        None => {}
    }
    Some(words)
}

fn gather(tokens: TokenStream, words: &mut HashSet<String>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let is = |at: Option<usize>, text: &str| match at.and_then(|at| tokens.get(at)) {
        Some(TokenTree::Ident(it)) => it == text,
        Some(TokenTree::Punct(it)) => text.starts_with(it.as_char()),
        _ => false,
    };
    for (at, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => gather(group.stream(), words),
            // `'static`, `extern crate` and `env!` are harmless.
            TokenTree::Ident(_) if is(at.checked_sub(1), "'") || is(Some(at + 1), "crate") => {}
            TokenTree::Ident(word) if word == "env" && is(Some(at + 1), "!") => {}
            TokenTree::Ident(word) => drop(words.insert(word.unraw().to_string())),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_of_the_source_decide_how_isolated_it_is() {
        for (source, want) in [
            (
                r#"extern crate alloc; const A: &'static str = env!("A"); fn f(metadata: &str) { "fs"; }"#,
                Isolation::Hermetic,
            ),
            ("fn f(p: &Path) -> bool { p.is_absolute() }", Isolation::Hermetic),
            ("fn f() { std::time::Instant::now(); }", Isolation::Stateless),
            ("fn f() { std::thread::spawn(g); }", Isolation::Stateless),
            ("fn f(p: &Path) -> bool { p.exists() }", Isolation::Shared),
            ("thread_local! { static A: u8 = 0 }", Isolation::Shared),
            ("use std::{io, r#fs};", Isolation::Shared),
        ] {
            let mut words = HashSet::new();
            gather(source.parse().unwrap(), &mut words);
            assert_eq!(isolation_of(&words), want, "{source}");
        }
    }
}
