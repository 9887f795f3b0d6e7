//! Compiles doc tests once and keeps their executables, so that a cast only has to start them.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{ensure, Result};

use super::programs::program;
use crate::cargo::{mirror, Build, BuildConfig, BuildDir};
use crate::process;
use crate::protocol::Status;
use crate::run::libtest::{self, Verdict};
use crate::run::program::{Program, Style};
use crate::shim::{self, Invocation, Tool};

pub const TARGET: &str = "--doc";

/// The calls of rustdoc with which cargo would run a build's doc tests.
pub fn rustdocs(build: &Build) -> Vec<Invocation> {
    build.invocations.iter().filter(|invocation| invocation.tool == Tool::Rustdoc).cloned().collect()
}

/// The ids and names of the doc tests, which takes far less time than compiling them.
pub fn list(config: &BuildConfig, rustdocs: &[Invocation], scratch: &Path) -> Result<Vec<(String, String)>> {
    let mut tests = Vec::new();
    for rustdoc in rustdocs {
        let listing = process::run(command(config, rustdoc).arg("--test-args=--list"), scratch)?;
        require_collected(listing.status.success(), &listing.stderr)?;
        let with_id = |name| (format!("{} {TARGET} {name}", rustdoc.variable("CARGO_PKG_NAME")), name);
        tests.extend(libtest::listed(&listing.stdout).into_iter().map(with_id));
    }
    Ok(tests)
}

/// Compiles the doc tests of a build. With `filters`, it compiles only those whose names contain a filter.
/// `folder` takes their executables.
pub fn compile(
    build_dir: &BuildDir,
    config: &BuildConfig,
    rustdocs: &[Invocation],
    folder: &Path,
    filters: Option<&[String]>,
) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    if filters.is_some_and(<[String]>::is_empty) {
        return Ok(programs);
    }
    for rustdoc in rustdocs {
        let kept = folder.join(rustdoc.variable("CARGO_PKG_NAME"));
        let dir = rustdoc.values("--test-run-directory").next().map_or(rustdoc.dir.as_path(), Path::new);
        let (verdicts, rebuild_ms) = keep(build_dir, config, rustdoc, filters.unwrap_or_default(), &kept)?;
        let new = |name: &str, executable, style| -> Result<Program> {
            let program = program(build_dir, rustdoc, dir, TARGET.to_owned(), executable, style)?;
            Ok(Program { id: format!("{} {name}", program.group), sole_test: name.to_owned(), rebuild_ms, ..program })
        };
        for verdict in verdicts {
            programs.push(new(&verdict.name, executable(&kept, &verdict.name), style(&verdict))?);
        }
        // From edition 2024 on, most doc tests of a crate share one executable, which lists them when it runs.
        for entry in std::fs::read_dir(&kept)? {
            let (name, executable) = entry.map(|entry| (entry.file_name(), entry.path().join("rust_out")))?;
            if name.to_string_lossy().starts_with("merged_doctest") && executable.exists() {
                let mut merged = new(&name.to_string_lossy(), executable.clone(), Style::Whole)?;
                merged.env.push(("RUSTDOC_DOCTEST_BIN_PATH".to_owned(), executable.display().to_string()));
                programs.push(merged);
            }
        }
    }
    Ok(programs)
}

/// Has rustdoc compile the tests into `kept`, and run `true` in place of each. Also returns the time that took.
fn keep(
    build_dir: &BuildDir,
    config: &BuildConfig,
    rustdoc: &Invocation,
    filters: &[String],
    kept: &Path,
) -> Result<(Vec<Verdict>, f64)> {
    mirror::remove(kept)?;
    std::fs::create_dir_all(kept)?;
    let mut command = command(config, rustdoc);
    let runtool = if config.toolchain.minor() < 88 { "--runtool=true" } else { "--test-runtool=true" };
    command.args([runtool, "-Cstrip=debuginfo", "-Zunstable-options", "--persist-doctests"]).arg(kept);
    command.args(filters.iter().map(|filter| format!("--test-args={filter}")));
    // No stable option keeps the executables.
    command.env("RUSTC_BOOTSTRAP", "1");
    let rustdoc = process::run(&mut command, &build_dir.hello.scratch)?;
    let verdicts = libtest::verdicts(&rustdoc.stdout);
    require_collected(rustdoc.status.success() || !verdicts.is_empty(), &rustdoc.stderr)?;
    Ok((verdicts, rustdoc.ms))
}

fn command(config: &BuildConfig, rustdoc: &Invocation) -> Command {
    let mut command = rustdoc.command();
    let mut args = rustdoc.args.iter();
    while let Some(arg) = args.next() {
        match arg.as_str() {
            "--test-runtool" | "--test-runtool-arg" | "--error-format" => drop(args.next()),
            _ => drop(command.arg(arg)),
        }
    }
    // To find the tests, rustdoc reads the rewritten source.
    command.args(shim::switch_flags(&config.runtime)).arg("--cap-lints=allow");
    command
}

fn require_collected(succeeded: bool, stderr: &str) -> Result<()> {
    let complaint = process::last_lines(stderr, 20);
    ensure!(succeeded, "the doc tests cannot be collected; make `cargo test --doc` work:\n{complaint}");
    Ok(())
}

fn style(verdict: &Verdict) -> Style {
    match verdict.status {
        Status::Skipped => Style::Ignored,
        Status::Passed if verdict.only_compiled => Style::Compiled { failure: None },
        Status::Passed => Style::Exit { must_fail: false },
        _ if verdict.message.contains("marked `should_panic`") => Style::Exit { must_fail: true },
        // Stable Rust does not check the codes of a compile_fail test.
        _ if verdict.message.contains("expected error codes were not found") => Style::Compiled { failure: None },
        _ => Style::Compiled { failure: Some(verdict.message.clone()) },
    }
}

/// Where rustdoc keeps the test named `src/lib.rs - item (line 12)`.
fn executable(kept: &Path, name: &str) -> PathBuf {
    let file = name.split_once(" - ").map_or(name, |(file, _)| file);
    let file: String = file.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let line = name.rsplit_once("(line ").map_or("", |(_, line)| line.trim_end_matches(')'));
    kept.join(format!("{file}_{line}_0/rust_out"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_executable_is_found_by_its_file_and_line() {
        let found = executable(Path::new("kept"), "src/a-b.rs - Gate<T>::allow (line 12)");
        assert_eq!(found, Path::new("kept/src_a_b_rs_12_0/rust_out"));
    }
}
