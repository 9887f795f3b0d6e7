//! Runs each program as cargo would, then each of its tests alone to learn what it reaches.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::cast::{BaselineTests, MAX_NAMES};
use super::observer::Observer;
use super::probe::Trace;
use super::program::{Isolation, Program, Run, Runner, Style};
use crate::compile::crates;
use crate::compile::schemata::{Infection, Route, Schemata};
use crate::protocol::{BaselineTest, Reply, Status, Suite, SuiteData, Test};

/// The kinds of state that tests can share. The source tells only whether a program's tests may share any.
const CHANNELS: [&str; 2] = ["memory", "files"];

/// The units that each program entered, by the program's index. Programs with a failing test are absent.
pub type Entered = HashMap<usize, Vec<u32>>;

/// What the baseline saw of one program.
struct Observed {
    tests: Vec<(Test, Trace)>,
    overhead_ms: f64,
    /// The keys that no single test can be credited with.
    reached: Vec<u32>,
    /// Its tests can only be run all together.
    whole: bool,
}

/// Sends the suites and their tests, and adds the tests to `known`. Also returns whether the switch saw all that they ran.
pub fn run(
    runner: &Runner,
    schemata: &Schemata,
    skip: &HashSet<String>,
    known: &mut BaselineTests,
) -> Result<(Entered, bool)> {
    let mut all_traced = true;
    let is_untraced = |route: &Route| matches!(route, Route::Untraced | Route::Refused(_));
    let untraced: Vec<u32> =
        schemata.routes.iter().filter(|(_, route)| is_untraced(route)).map(|(&key, _)| key).collect();
    let mut entered_by_program = Entered::new();
    let mut observer = Observer::new(runner, schemata)?;
    let in_macros = schemata.keys_in(&schemata.macro_sources);
    for (index, program) in schemata.programs.iter().enumerate() {
        let is_wanted = |name: &String| !skip.contains(&program.test_id(name));
        if !program.sole_test.is_empty() && !is_wanted(&program.sole_test) {
            continue;
        }
        let mut suite = match program.style {
            Style::Harness if runner.runs_one_by_one(program) => one_by_one(&mut observer, program, is_wanted)?,
            Style::Harness => test_by_test(&mut observer, program, is_wanted)?,
            Style::Exit { .. } => as_one_test(program, observer.run(program, &[])?),
            _ => as_a_whole(program, observer.run(program, &[])?),
        };
        let traced =
            !std::mem::take(&mut observer.started_process) && !may_read_source(program, schemata, &runner.hello.tree);
        all_traced &= traced;
        let had_tests = !suite.tests.is_empty() || skip.iter().any(|id| id.starts_with(&program.test_id("")));
        suite.tests.retain(|(test, _)| is_wanted(&test.name));
        let nested_sources = std::mem::take(&mut observer.nested_sources);
        if !nested_sources.is_empty() {
            suite.overhead_ms = suite.overhead_ms.max(observer.nested_ms);
        }
        if !suite.tests.is_empty() {
            suite.reached.extend(&untraced);
        } else if !had_tests && program.target.starts_with("--test=") && !in_macros.is_empty() {
            // A test target with no test in it still checks that its uses of a macro compile.
            let compiles = (test(program, "compiles", &Run::default()), Trace::default());
            suite = Observed { tests: vec![compiles], reached: in_macros.clone(), whole: true, ..suite };
        } else {
            continue;
        }
        let (reached, entered) = schemata.split_keys(&suite.reached);
        if suite.tests.iter().all(|(test, _)| test.status != Status::Failed) {
            let by_tests = suite.tests.iter().flat_map(|(_, trace)| schemata.split_keys(&trace.reached).1);
            entered_by_program.insert(index, by_tests.chain(entered.clone()).collect());
        }
        Reply::Suite(Suite {
            id: program.id.clone(),
            overhead_ms: suite.overhead_ms,
            rebuild_ms: program.rebuild_ms,
            reached,
            entered,
            runs_to_end: !suite.whole,
            whole: suite.whole,
            data: SuiteData { nested_sources },
        })
        .send();
        for (mut test, trace) in suite.tests {
            (test.reached, test.entered) = schemata.split_keys(&trace.reached);
            (test.inert, test.changed) = infection(schemata, &trace);
            test.traced = traced;
            test.hermetic = program.isolation == Isolation::Hermetic;
            test.stateless = program.isolation != Isolation::Shared && !suite.whole;
            if !test.stateless {
                (test.sees, test.leaves) = (CHANNELS.into(), CHANNELS.into());
                test.stateful = !program.tests_are_apart();
            }
            (test.steps, test.sources) = (trace.steps, program.sources.clone());
            known.tests.insert(
                test.id.clone(),
                BaselineTest { id: test.id.clone(), name: test.name.clone(), program: program.id.clone() },
            );
            Reply::Test(test).send();
        }
    }
    Ok((entered_by_program, all_traced))
}

/// A program has no `sources` if its code names a Rust file.
fn may_read_source(program: &Program, schemata: &Schemata, tree: &Path) -> bool {
    match program.sole_test.split_once(" - ") {
        Some((file, _)) => std::fs::read_to_string(tree.join(&schemata.config.workspace).join(file))
            .map_or(true, |text| crates::names_rust_file(&text)),
        None => program.isolation == Isolation::Shared && program.sources.is_empty(),
    }
}

/// The sites whose wekufe would never have given another result, and those whose wekufe would have.
fn infection(schemata: &Schemata, trace: &Trace) -> (Vec<u32>, Vec<u32>) {
    let (mut inert, mut changed) = (Vec::new(), trace.equal.clone());
    for &key in trace.reached.iter().filter(|key| !trace.equal.contains(key) && !trace.unsure.contains(key)) {
        match schemata.routes.get(&key) {
            Some(Route::Switched(Infection::WithEqualSides)) => inert.push(key),
            Some(Route::Switched(Infection::Always)) => changed.push(key),
            _ => {}
        }
    }
    (inert, changed)
}

/// The test as the run showed it. One that never ended counts as failed if the process crashed.
fn test(program: &Program, name: &str, run: &Run) -> Test {
    let (status, message) = match (run.verdicts.iter().find(|verdict| verdict.name == name), run.crash()) {
        (Some(verdict), _) => (verdict.status, verdict.message.clone()),
        (None, Some(crash)) => (Status::Failed, crash.clone()),
        (None, None) => (Status::Passed, String::new()),
    };
    let (id, name, suite) = (program.test_id(name), name.to_owned(), program.id.clone());
    Test { id, name, suite, status, message, ..Test::default() }
}

fn as_one_test(program: &Program, run: Run) -> Observed {
    let name = run.verdicts.first().map_or(&program.id, |verdict| &verdict.name);
    let test = Test { ms: run.ms, ..test(program, name, &run) };
    Observed { tests: vec![(test, run.trace)], overhead_ms: 0.0, reached: Vec::new(), whole: true }
}

fn as_a_whole(program: &Program, run: Run) -> Observed {
    let mut names: Vec<&str> = run.verdicts.iter().map(|verdict| verdict.name.as_str()).collect();
    if run.crash().is_some() {
        names.push(&program.id);
    }
    let steps = run.trace.steps / names.len().max(1) as u64;
    let test = |name: &&str| (test(program, name, &run), Trace { steps, ..Trace::default() });
    let mut tests: Vec<(Test, Trace)> = names.iter().map(test).collect();
    let share = run.ms / tests.len().max(1) as f64;
    tests.iter_mut().for_each(|(test, _)| test.ms = share);
    Observed { tests, overhead_ms: run.ms - share, reached: run.trace.reached, whole: true }
}

fn one_by_one(observer: &mut Observer, program: &Program, is_wanted: impl Fn(&String) -> bool) -> Result<Observed> {
    let (names, overhead_ms) = observer.runner.list(program)?;
    let mut tests = Vec::new();
    for name in names.iter().filter(|name| is_wanted(name)) {
        let run = observer.run(program, &[name])?;
        tests.push((Test { ms: run.ms, ..test(program, name, &run) }, run.trace));
    }
    Ok(Observed { tests, overhead_ms, reached: Vec::new(), whole: false })
}

fn test_by_test(observer: &mut Observer, program: &Program, is_wanted: impl Fn(&String) -> bool) -> Result<Observed> {
    let (all, overhead_ms) = observer.runner.list(program)?;
    let names: Vec<&str> = all.iter().filter(|name| is_wanted(name)).map(String::as_str).collect();
    let mut suite = Observed { tests: Vec::new(), overhead_ms, reached: Vec::new(), whole: false };
    if names.is_empty() {
        return Ok(suite);
    }
    let is_partial = names.len() < all.len() && names.len() <= MAX_NAMES;
    let together = observer.run(program, if is_partial { &names } else { &[] })?;
    let mut unclaimed: HashSet<u32> = together.trace.reached.iter().copied().collect();
    let mut unexplained: HashSet<u32> = together.trace.equal.iter().copied().collect();
    for name in &names {
        let (mut test, mut trace) = (test(program, name, &together), Trace::default());
        if together.trace.reached.is_empty() && together.crash().is_none() {
            // No test reached a site, so none is timed alone. Each test's deadline must allow for the whole run.
            suite.overhead_ms = together.ms;
        } else if test.status != Status::Skipped {
            let run = observer.run(program, &[name])?;
            let alone = self::test(program, name, &run);
            if together.crash().is_some() {
                test = alone;
            } else if test.status == Status::Passed && (alone.status == Status::Failed || run.crash().is_some()) {
                return Ok(as_a_whole(program, together));
            }
            run.trace.reached.iter().for_each(|key| _ = unclaimed.remove(key));
            run.trace.equal.iter().for_each(|key| _ = unexplained.remove(key));
            (test.ms, trace) = ((run.ms - overhead_ms).max(0.1), run.trace);
        }
        suite.tests.push((test, trace));
    }
    if together.crash().is_some() && suite.tests.iter().all(|(test, _)| test.status != Status::Failed) {
        return Ok(as_a_whole(program, together));
    }
    // Credit the suite with what was reached only when the tests ran together, such as the use of a filled cache.
    suite.reached.extend(unclaimed.union(&unexplained));
    Ok(suite)
}
