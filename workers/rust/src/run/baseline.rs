//! Runs each program as cargo would, then each of its tests alone to learn what it reaches.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::program::{Conditions, Program, Run, Runner, Style};
use crate::compile::switched::{Plan, Route};
use crate::protocol::{Reply, Status, Test};

/// What casts need to know of the baseline.
#[derive(Default, Deserialize, Serialize)]
pub struct Roster {
    pub tests: HashMap<String, Member>,
    /// The programs with a test that passes only in the company of the others.
    pub entangled: HashSet<usize>,
}

#[derive(Deserialize, Serialize)]
pub struct Member {
    /// Its program's place in the plan.
    pub program: usize,
    pub name: String,
    pub hits: u64,
}

struct Suite {
    tests: Vec<(Test, u64)>,
    overhead_ms: f64,
    reached: Vec<u32>,
    entangled: bool,
}

pub fn run(runner: &Runner, plan: &Plan) -> Result<Roster> {
    let is_untraced = |route: &Route| matches!(route, Route::Untraced | Route::Refused(_));
    let untraced: Vec<u32> = plan.routes.iter().filter(|(_, route)| is_untraced(route)).map(|(&key, _)| key).collect();
    let mut roster = Roster::default();
    for (place, program) in plan.programs.iter().enumerate() {
        let mut suite = match program.style {
            Style::Harness => test_by_test(runner, program)?,
            _ => as_a_whole(program, runner.run(program, &[], Conditions::default())?),
        };
        if suite.tests.is_empty() {
            continue;
        }
        if suite.entangled {
            roster.entangled.insert(place);
        }
        suite.reached.extend(&untraced);
        let (reached, entered) = plan.sort_out(&suite.reached);
        Reply::Suite { id: program.id.clone(), overhead_ms: suite.overhead_ms, reached, entered }.send();
        for (mut test, hits) in suite.tests {
            (test.reached, test.entered) = plan.sort_out(&test.reached);
            roster.tests.insert(test.id.clone(), Member { program: place, name: test.name.clone(), hits });
            Reply::Test(test).send();
        }
    }
    Ok(roster)
}

/// The test as the run showed it. One that never ended counts as failed if the process crashed.
fn test(program: &Program, name: &str, run: &Run) -> Test {
    let (status, message) = match (run.verdicts.iter().find(|verdict| verdict.name == name), &run.crash) {
        (Some(verdict), _) => (verdict.status, verdict.message.clone()),
        (None, Some(crash)) => (Status::Failed, crash.clone()),
        (None, None) => (Status::Passed, String::new()),
    };
    let (id, name, suite) = (program.test_id(name), name.to_owned(), program.id.clone());
    Test { id, name, suite, status, message, ..Test::default() }
}

fn as_a_whole(program: &Program, run: Run) -> Suite {
    let mut names: Vec<&str> = run.verdicts.iter().map(|verdict| verdict.name.as_str()).collect();
    if run.crash.is_some() {
        names.push(&program.id);
    }
    let hits = run.trace.hits / names.len().max(1) as u64;
    let mut tests: Vec<(Test, u64)> = names.iter().map(|name| (test(program, name, &run), hits)).collect();
    let share = run.ms / tests.len().max(1) as f64;
    tests.iter_mut().for_each(|(test, _)| test.ms = share);
    Suite { tests, overhead_ms: run.ms - share, reached: run.trace.reached, entangled: true }
}

fn test_by_test(runner: &Runner, program: &Program) -> Result<Suite> {
    let (names, overhead_ms) = runner.list(program)?;
    let mut suite = Suite { tests: Vec::new(), overhead_ms, reached: Vec::new(), entangled: false };
    if names.is_empty() {
        return Ok(suite);
    }
    let together = runner.run(program, &[], Conditions::default())?;
    let mut unclaimed: HashSet<u32> = together.trace.reached.iter().copied().collect();
    for name in &names {
        let (mut test, mut hits) = (test(program, name, &together), 0);
        if together.trace.reached.is_empty() && together.crash.is_none() {
            // Nothing tells the tests' times apart, so the deadline of any must allow for all.
            suite.overhead_ms = together.ms;
        } else if test.status != Status::Skipped {
            let run = runner.run(program, &[name], Conditions::default())?;
            let alone = self::test(program, name, &run);
            if together.crash.is_some() {
                test = alone;
            } else if test.status == Status::Passed && alone.status == Status::Failed {
                return Ok(as_a_whole(program, together));
            }
            run.trace.reached.iter().for_each(|key| _ = unclaimed.remove(key));
            (test.ms, test.reached, hits) = ((run.ms - overhead_ms).max(0.1), run.trace.reached, run.trace.hits);
        }
        suite.tests.push((test, hits));
    }
    if together.crash.is_some() && suite.tests.iter().all(|(test, _)| test.status != Status::Failed) {
        return Ok(as_a_whole(program, together));
    }
    // What ran only when the tests were together, such as the use of a filled cache.
    suite.reached.extend(unclaimed);
    Ok(suite)
}
