//! Reads what Rust's built-in test harness prints.

use std::collections::{HashMap, HashSet};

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

/// Whether the harness printed its summary.
pub fn finished(stdout: &str) -> bool {
    stdout.contains("\ntest result: ")
}

/// Whether the harness got as far as its tests.
pub fn started(stdout: &str) -> bool {
    stdout.lines().any(|line| line.starts_with("running "))
}

/// The test that was announced last, if it has no result. Only a harness with one thread announces its tests.
pub fn running(stdout: &str) -> Option<&str> {
    let (title, result) = stdout.lines().rev().find_map(title_and_result)?;
    (!["ok", "FAILED", "ignored"].iter().any(|word| result.starts_with(word))).then(|| name_in(title))
}

fn title_and_result(line: &str) -> Option<(&str, &str)> {
    line.split_once("test ")?.1.split_once(" ... ")
}

fn name_in(title: &str) -> &str {
    let mut suffixes = [" - should panic", " - compile fail", " - compile"].into_iter();
    suffixes.find_map(|suffix| title.strip_suffix(suffix)).unwrap_or(title)
}

/// The tests that ended, in order.
///
/// A test can write past the harness's capture, into the middle of its own line or as a line that looks like
/// another's. So where the harness finished, failures are taken from its last list, which follows all tests.
pub fn verdicts(stdout: &str) -> Vec<Verdict> {
    let failures = finished(stdout).then(|| final_failures(stdout));
    let progress = stdout.split_once("\nfailures:\n").map_or(stdout, |(progress, _)| progress);
    let mut verdicts: Vec<Verdict> = Vec::new();
    for (title, result) in progress.lines().filter_map(title_and_result) {
        let name = name_in(title);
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

    // The harness gives each test one line, so a failure beside a pass is a test's own output.
    let passed: HashSet<String> =
        verdicts.iter().filter(|it| it.status == Status::Passed).map(|it| it.name.clone()).collect();
    verdicts.retain(|verdict| verdict.status != Status::Failed || !passed.contains(&verdict.name));

    let indexes: HashMap<String, usize> = verdicts.iter().enumerate().map(|(at, it)| (it.name.clone(), at)).collect();
    for name in failures.unwrap_or_default() {
        let message = output_of(stdout, name);
        let failed = Verdict { name: name.to_owned(), status: Status::Failed, message, only_compiled: false };
        match indexes.get(name) {
            Some(&index) => verdicts[index] = failed,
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

/// The end of a failed test's output, without the note about backtraces.
pub fn failure(output: &str) -> String {
    last_lines(output.split("note: run with `RUST_BACKTRACE").next().unwrap_or(output), 12)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statuses(stdout: &str) -> Vec<(String, Status)> {
        verdicts(stdout).into_iter().map(|verdict| (verdict.name, verdict.status)).collect()
    }

    fn want<const N: usize>(pairs: [(&str, Status); N]) -> Vec<(String, Status)> {
        pairs.map(|(name, status)| (name.to_owned(), status)).into()
    }

    const FINISHED: &str = "
running 3 tests
test a ... test c ... FAILED
ok
test b - should panic ... FAILED
test d ... ignored, slow

failures:

---- b stdout ----
note: test did not panic as expected
note: run with `RUST_BACKTRACE=1` to see more

failures:
    b

test result: FAILED. 1 passed; 1 failed; 1 ignored
";

    #[test]
    fn a_finished_harness_is_judged_by_its_last_list() {
        assert_eq!(statuses(FINISHED), want([("a", Status::Passed), ("b", Status::Failed), ("d", Status::Skipped)]));
        assert_eq!(verdicts(FINISHED)[1].message, "note: test did not panic as expected");
        assert!(finished(FINISHED) && running(FINISHED).is_none());
    }

    #[test]
    fn an_interrupted_harness_shows_what_ended_and_what_was_running() {
        let stdout =
            "\nrunning 4 tests\ntest a ... ok\ntest a ... FAILED\ntest b ... FAILED\ntest c - should panic ... ";
        assert_eq!(statuses(stdout), want([("a", Status::Passed), ("b", Status::Failed)]));
        assert_eq!(running(stdout), Some("c"));
        assert!(started(stdout) && !finished(stdout) && !started("loading\n"));
    }

    #[test]
    fn a_doc_test_that_is_not_run_is_marked() {
        let found = verdicts("test src/lib.rs - f (line 3) - compile fail ... ok\n\ntest result: ok.");
        assert_eq!((found[0].name.as_str(), found[0].only_compiled), ("src/lib.rs - f (line 3)", true));
    }

    #[test]
    fn a_listing_has_tests_and_benchmarks() {
        assert_eq!(listed("a::b: test\nnoise\nc: benchmark\n"), ["a::b", "c"]);
    }
}
