//! What cargo prints with `--message-format=json`.

use std::path::{Path, PathBuf};

use anyhow::{ensure, Result};
use serde::Deserialize;

use crate::process;
use crate::shim::{Invocation, SLOW_CONSTANT};
use crate::workspace::Target;

/// Lints that stop an ordinary build and that a wekufe can trip. Here they are capped to warnings like all others.
const DENIED_BY_DEFAULT: [&str; 3] = ["overflowing_literals", "arithmetic_overflow", "unconditional_panic"];

/// The compiler's errors for an operator or method that a type does not have.
const MISSING_OPERATION: [&str; 4] = ["E0277", "E0368", "E0369", "E0599"];
/// The compiler's errors for a library that it cannot load.
const UNUSABLE_LIBRARY: [&str; 4] = ["E0460", "E0463", "E0514", "E0786"];

pub const DOES_NOT_BUILD: &str =
    "the project does not build; make `cargo test` compile, or give it what it needs in rust.features or rust.profile";

/// What one call of cargo did.
pub struct Build {
    pub succeeded: bool,
    pub lines: Vec<Line>,
    pub invocations: Vec<Invocation>,
    pub(super) stderr: String,
}

impl Build {
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.lines.iter().filter_map(|line| line.message.as_ref())
    }

    /// The compiler's first errors, or else cargo's own.
    pub fn error_text(&self) -> String {
        let errors = self.diagnostics().filter(|diagnostic| diagnostic.is_error());
        let errors: String = errors.filter_map(|error| error.rendered.as_deref()).take(3).collect();
        process::last_lines(if errors.is_empty() { &self.stderr } else { &errors }, 40)
    }

    /// Whether it failed for what the source says, and not for a full disk or the like.
    pub fn blames_the_code(&self) -> bool {
        self.diagnostics().any(Diagnostic::is_error) || self.stderr.contains("failed to run custom build command")
    }

    /// The first files of the crates that an ordinary build would refuse.
    pub fn refused_crates(&self) -> impl Iterator<Item = &Path> {
        let refuses = |line: &&Line| line.message.as_ref().is_some_and(|it| it.is_error() || it.is_denied_by_default());
        self.lines.iter().filter(refuses).filter_map(|line| Some(line.target.as_ref()?.src_path.as_path()))
    }

    pub fn stopped_at_slow_constant(&self) -> bool {
        self.diagnostics().any(|diagnostic| diagnostic.is_error() && diagnostic.message == SLOW_CONSTANT)
    }

    /// Whether it failed in a way that a damaged file in the target directory would explain.
    pub fn suggests_damage_in(&self, target: &Path) -> bool {
        let target = target.display().to_string();
        let mut errors = self.diagnostics().filter(|diagnostic| diagnostic.level.starts_with("error")).peekable();
        if errors.peek().is_none() {
            // A build script that ends with a status of its own was sound enough to run.
            let script_refused = self.stderr.contains("custom build command") && self.stderr.contains("(exit status:");
            let compiler_died = self.stderr.contains("could not compile");
            return !self.succeeded && !script_refused && (compiler_died || self.stderr.contains(&target));
        }
        errors.any(|error| {
            error.level.contains("internal compiler error")
                || error.code.as_ref().is_some_and(|code| UNUSABLE_LIBRARY.contains(&code.code.as_str()))
                || error.rendered.as_ref().is_some_and(|text| text.contains(&target))
        })
    }

    /// Blames a failure on the project.
    pub fn require_success(&self) -> Result<()> {
        ensure!(self.succeeded, "{DOES_NOT_BUILD}:\n{}", self.error_text());
        Ok(())
    }
}

#[derive(Deserialize)]
pub struct Line {
    pub message: Option<Diagnostic>,
    pub target: Option<Target>,
    pub manifest_path: Option<PathBuf>,
    pub executable: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct Diagnostic {
    level: String,
    message: String,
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

    pub fn is_missing_operation(&self) -> bool {
        self.code.as_ref().is_some_and(|code| MISSING_OPERATION.contains(&code.code.as_str()))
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
