//! Reads what Rust's built-in test harness prints.

use std::collections::HashMap;

use crate::process::last_lines;
use crate::protocol::Status;

#[derive(Clone)]
pub struct Verdict {
    pub name: String,
    pub status: Status,
    pub message: String,
    /// A doc test that is compiled and never run.
    pub only_compiled: bool,
}

/// The names that `--list --format=terse` gave.
pub fn listed(stdout: &str) -> Vec<String> {
    let names = stdout.lines().filter_map(|line| line.strip_suffix(": test").or(line.strip_suffix(": benchmark")));
    names.map(str::to_owned).collect()
}

/// Whether the harness lived to print its summary.
pub fn finished(stdout: &str) -> bool {
    stdout.contains("\ntest result: ")
}

/// The tests that ended, in order.
///
/// A test can write past the harness's capture, into the middle of its own line or as a line that looks like
/// another's. So where the harness finished, failures are taken from its last list, which follows all tests.
pub fn verdicts(stdout: &str) -> Vec<Verdict> {
    let failures = finished(stdout).then(|| final_failures(stdout));
    let progress = stdout.split_once("\nfailures:\n").map_or(stdout, |(progress, _)| progress);
    let mut verdicts: Vec<Verdict> = Vec::new();
    for (title, result) in progress.lines().filter_map(|line| line.split_once("test ")?.1.split_once(" ... ")) {
        let mut suffixes = [" - should panic", " - compile fail", " - compile"].into_iter();
        let name = suffixes.find_map(|suffix| title.strip_suffix(suffix)).unwrap_or(title);
        let status = match result {
            _ if result.starts_with("ignored") => Status::Skipped,
            _ if failures.is_some() => Status::Passed,
            "ok" => Status::Passed,
            "FAILED" => Status::Failed,
            _ => continue,
        };
        let only_compiled = title[name.len()..].starts_with(" - compile");
        verdicts.push(Verdict { name: name.to_owned(), status, message: String::new(), only_compiled });
    }

    let places: HashMap<String, usize> = verdicts.iter().enumerate().map(|(at, it)| (it.name.clone(), at)).collect();
    for name in failures.unwrap_or_default() {
        let message = output_of(stdout, name);
        let failed = Verdict { name: name.to_owned(), status: Status::Failed, message, only_compiled: false };
        match places.get(name) {
            Some(&place) => verdicts[place] = failed,
            None => verdicts.push(failed),
        }
    }
    verdicts
}

fn final_failures(stdout: &str) -> Vec<&str> {
    let (before, summary) = stdout.rsplit_once("\ntest result: ").unwrap_or_default();
    let list = before.rsplit_once("\nfailures:\n").filter(|_| summary.starts_with("FAILED"));
    list.map_or(Vec::new(), |(_, list)| list.lines().filter_map(|line| line.strip_prefix("    ")).collect())
}

fn output_of(stdout: &str, name: &str) -> String {
    let output = stdout.split_once(&format!("\n---- {name} stdout ----\n")).map_or("", |(_, rest)| rest);
    let end = ["\n---- ", "\nfailures:\n"].iter().filter_map(|mark| output.find(mark)).min();
    failure(&output[..end.unwrap_or(output.len())])
}

/// The telling part of a failed test's output.
pub fn failure(output: &str) -> String {
    last_lines(output.split("note: run with `RUST_BACKTRACE").next().unwrap_or(output), 12)
}
