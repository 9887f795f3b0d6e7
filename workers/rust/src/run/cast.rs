//! Runs the chosen tests against one wekufe, and stops at the first failure.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::program::{Conditions, End, Program, Run, Runner, Style};
use crate::compile::patched::{self, Patcher, Refused};
use crate::compile::schemata::{Route, Schemata};
use crate::process::Aborted;
use crate::protocol::{BaselineTest, Cast, CastResult, Reply, Status, NO_SITE};

/// More test names than this could overflow a command line.
pub const MAX_NAMES: usize = 4000;

/// What casts need to know of the baseline.
#[derive(Default)]
pub struct BaselineTests {
    /// By their ids.
    pub tests: HashMap<String, BaselineTest>,
    /// The ids of the programs whose tests can only be run all together.
    pub whole: HashSet<String>,
    /// The files that each program's tests build with cargo, by the program's id.
    pub nested_sources: HashMap<String, BTreeSet<PathBuf>>,
}

pub struct Caster<'a> {
    pub schemata: Schemata,
    pub runner: Runner<'a>,
    pub patcher: Patcher<'a>,
}

/// What is known so far of one cast.
#[derive(Default)]
struct Tally {
    result: CastResult,
    reached: bool,
    keys: BTreeSet<u32>,
    runs: HashMap<u32, u64>,
    /// The last test before an exit handler that failed, and what that printed.
    teardown: Option<(String, String)>,
}

impl Caster<'_> {
    pub fn cast(&mut self, baseline: &BaselineTests, cast: &Cast) -> Result<CastResult> {
        let route = self.schemata.routes.get(&cast.site.key).context("the site was not in the build")?;
        if let (Route::Refused(error_text), false) = (route, cast.control) {
            return Ok(CastResult { status: Status::CompileError, message: error_text.clone(), ..Default::default() });
        }
        self.schemata.clear_temporary_files(self.runner.hello)?;
        let mut tally = Tally::default();
        tally.result.slow_path = matches!(route, Route::Patched | Route::Untraced);
        match self.run_programs(baseline, cast, &mut tally) {
            Err(error) if error.is::<Aborted>() => tally.result.status = Status::Aborted,
            Err(error) => {
                tally.result.message = error.downcast::<Refused>()?.message;
                tally.result.status = Status::CompileError;
            }
            Ok(()) if tally.result.status == Status::Aborted => {}
            Ok(()) if tally.result.slow_path || self.schemata.digests.is_empty() => {}
            Ok(()) => tally.result.entered = Some(self.schemata.split_keys(&Vec::from_iter(tally.keys)).1),
        }
        if let (Some((test, message)), Status::Passed) = (tally.teardown, tally.result.status) {
            tally.result = CastResult { status: Status::Failed, teardown: true, test, message, ..tally.result };
        }
        if cast.count && !tally.result.slow_path {
            let sites = std::iter::once(&cast.site).chain(&cast.others);
            tally.result.runs = Some(sites.map(|site| tally.runs.get(&site.key).copied().unwrap_or(0)).collect());
        }
        tally.result.missed = !tally.result.loaded;
        Ok(tally.result)
    }

    fn run_programs(&mut self, baseline: &BaselineTests, cast: &Cast, tally: &mut Tally) -> Result<()> {
        let site = (!cast.control).then_some(&cast.site);
        let slow_path = tally.result.slow_path;
        let others = Vec::from_iter(cast.others.iter().map(|site| site.key));
        let mut queue = by_program(baseline, cast)?;
        let missing = queue.iter().filter(|(id, _)| self.schemata.program(id).is_none());
        let missing: Vec<&str> = missing.flat_map(|(_, names)| names.clone()).collect();
        if !missing.is_empty() {
            Reply::Compiling.send();
            self.schemata.add_doctests(self.runner.hello, &missing)?;
        }
        // A saved baseline may name a doc test by a line that it has left since.
        queue.retain(|(id, _)| self.schemata.program(id).is_some());
        let builds_site =
            |id: &str| baseline.nested_sources.get(id).is_some_and(|it| it.contains(Path::new(&cast.site.file)));
        match site {
            Some(site) if slow_path => self.patcher.patch_tree(&self.schemata, site)?,
            Some(site) if queue.iter().any(|(id, _)| builds_site(id)) => {
                patched::patch_file(&self.runner.hello.tree, site)?;
            }
            _ => {}
        }

        tally.result.settled =
            queue.iter().filter_map(|(id, _)| self.schemata.program(id)).all(Program::tests_are_apart);
        let last = queue.len().saturating_sub(1);
        for (turn, (id, names)) in queue.into_iter().enumerate() {
            let switched = self.schemata.program(id).context("the program was not built")?;
            // With no wekufe on, the schemata behave as the project. A control rebuilds only the killer's program, the last.
            let rebuilt = slow_path && (site.is_some() || turn == last);
            let program =
                if rebuilt { self.patcher.program(&self.schemata, site, switched) } else { Ok(switched.clone()) };
            let program = match program {
                Err(error) if error.downcast_ref::<Refused>().is_some_and(|refused| refused.at_use) => {
                    tally.fail_to_compile(switched.test_id(names[0]), error.to_string());
                    break;
                }
                program => program?,
            };
            tally.result.slow_path |= builds_site(id);
            if turn == 0 || rebuilt {
                Reply::Running.send();
            }
            let one_by_one = self.runner.runs_one_by_one(&program);
            let whole = baseline.whole.contains(id) || program.style != Style::Harness;
            let conditions = Conditions {
                key: site.map_or(NO_SITE, |site| site.key),
                others: &others,
                loop_limit: cast.loop_limit,
                memory_limit_mb: self.runner.hello.memory_limit_mb,
                one_thread: !whole && !cast.in_order,
            };
            let most = if one_by_one { 1 } else { MAX_NAMES };
            for names in names.chunks(if whole { usize::MAX } else { most }) {
                if tally.result.status == Status::Passed {
                    let run = self.runner.run(&program, if whole { &[] } else { names }, conditions)?;
                    tally.add(&program, names, conditions.key, run);
                }
            }
            tally.result.loaded |= rebuilt || tally.reached || builds_site(id);
            if rebuilt && (cast.control || tally.result.status != Status::Passed) {
                self.patcher.keep(&self.schemata, site, &program)?;
            }
            if tally.result.status != Status::Passed {
                break;
            }
        }
        Ok(())
    }
}

impl Tally {
    /// A test that a changed macro keeps from compiling has caught the change.
    fn fail_to_compile(&mut self, test: String, message: String) {
        let result = &mut self.result;
        result.ran.push(test.clone());
        (result.status, result.loaded, result.test, result.message) = (Status::Failed, true, test, message);
    }

    fn add(&mut self, program: &Program, names: &[&str], key: u32, run: Run) {
        self.reached |= run.trace.reached.contains(&key);
        self.keys.extend(&run.trace.reached);
        run.trace.runs.iter().for_each(|&(key, runs)| *self.runs.entry(key).or_default() += u64::from(runs));
        let result = &mut self.result;
        let statuses: HashMap<&str, Status> = run.verdicts.iter().map(|it| (it.name.as_str(), it.status)).collect();
        let having = |status| names.iter().filter(|name| statuses.get(*name).copied() == status).collect::<Vec<_>>();
        let ids = |names: Vec<&&str>| names.into_iter().map(|name| program.test_id(name)).collect::<Vec<_>>();

        let failed = run.verdicts.iter().find(|it| it.status == Status::Failed && names.contains(&it.name.as_str()));
        // kalku believes no failure of an aborted cast. It casts the test again, as one that has not passed.
        let failed = failed.filter(|_| run.end != End::Aborted);
        let overflowed = failed.is_some_and(|test| test.message.contains("has overflowed its stack"));
        // When a test's child process loops or dies, the test fails; that is not a kill.
        let is_kill = failed.is_some() && !overflowed && !matches!(run.end, End::ChildLooped | End::ChildOutOfMemory);
        result.status = match run.end {
            _ if is_kill => Status::Failed,
            End::Looped | End::ChildLooped => Status::Looped,
            End::Aborted => Status::Aborted,
            End::OutOfMemory | End::ChildOutOfMemory | End::Crashed => Status::Crashed,
            _ if overflowed => Status::Crashed,
            End::Normal | End::Early | End::Teardown => Status::Passed,
        };
        if let Some(test) = failed {
            (result.test, result.message) = (program.test_id(&test.name), test.message.clone());
        }
        if matches!(result.status, Status::Passed | Status::Failed) {
            // A test that hung or died after the failure must not be part of the evidence.
            let has_ended =
                |name: &&&str| run.crash().is_none() || run.end == End::Teardown || statuses.contains_key(*name);
            result.ran.extend(ids(names.iter().filter(has_ended).collect()));
            result.skipped.extend(ids(having(Some(Status::Skipped))));
            // A test may exit by design, which must not fail a control.
            if run.end == End::Early && key != NO_SITE {
                result.skipped.extend(ids(having(None)));
            }
            if let (End::Teardown, Some(last)) = (run.end, result.ran.last()) {
                self.teardown.get_or_insert((last.clone(), run.message));
            }
            return;
        }

        result.ran.extend(ids(having(Some(Status::Passed))));
        result.at_start = run.at_start;
        result.out_of_memory = matches!(run.end, End::OutOfMemory | End::ChildOutOfMemory);
        let unfinished = having(None);
        let is_running = |name: &&&&str| unfinished.len() == 1 || run.running.as_deref() == Some(**name);
        if let (None, false, Some(name)) = (failed, run.at_start, unfinished.iter().find(is_running)) {
            result.test = program.test_id(name);
        }
        result.message = match run.end {
            End::Crashed => run.message,
            _ if overflowed => std::mem::take(&mut result.message),
            _ => String::new(),
        };
    }
}

/// The names of a cast's tests, with the id of their program. kalku sends them grouped by suite.
fn by_program<'a>(baseline: &'a BaselineTests, cast: &Cast) -> Result<Vec<(&'a str, Vec<&'a str>)>> {
    let find = |id| baseline.tests.get(id).with_context(|| format!("the baseline has no test {id}"));
    let tests = cast.tests.iter().flatten().map(find).collect::<Result<Vec<_>>>()?;
    let suites = tests.chunk_by(|a, b| a.program == b.program);
    Ok(suites.map(|suite| (suite[0].program.as_str(), suite.iter().map(|test| test.name.as_str()).collect())).collect())
}
