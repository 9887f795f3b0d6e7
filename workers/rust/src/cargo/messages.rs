//! What cargo prints with `--message-format=json`.

use std::path::PathBuf;

use serde::Deserialize;

use crate::workspace::Target;

/// Lints that stop an ordinary build and that a wekufe can trip. Here they are capped to warnings like all others.
const DENIED_BY_DEFAULT: [&str; 3] = ["overflowing_literals", "arithmetic_overflow", "unconditional_panic"];

#[derive(Deserialize)]
pub struct Line {
    pub message: Option<Diagnostic>,
    pub target: Option<Target>,
    pub executable: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct Diagnostic {
    level: String,
    code: Option<Code>,
    spans: Vec<Span>,
    pub rendered: Option<String>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
pub struct Span {
    pub file_name: PathBuf,
    pub byte_start: usize,
    pub byte_end: usize,
    is_primary: bool,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.level.starts_with("error") && !self.spans.is_empty()
    }

    pub fn is_denied_by_default(&self) -> bool {
        self.code.as_ref().is_some_and(|code| DENIED_BY_DEFAULT.contains(&code.code.as_str()))
    }

    /// The places it points at, the primary first, each followed by the macro calls that led there.
    pub fn places(&self) -> Vec<&Span> {
        let (primary, other): (Vec<&Span>, Vec<&Span>) = self.spans.iter().partition(|span| span.is_primary);
        let callers = |span| std::iter::successors(Some(span), |span: &&Span| Some(&span.expansion.as_ref()?.span));
        primary.into_iter().chain(other).flat_map(callers).collect()
    }
}
