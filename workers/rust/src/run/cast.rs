//! Runs the chosen tests against one wekufe, and stops at the first failure.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};

use super::baseline::{Member, Roster};
use super::program::{Conditions, End, Isolation, Program, Run, Runner, Style};
use crate::compile::doctests;
use crate::compile::patched::{Patcher, Refused};
use crate::compile::schemata::{Route, Schemata};
use crate::process::Aborted;
use crate::protocol::{Cast, CastResult, Reply, Status, NO_SITE};

/// A process ends as a loop after this many hits of any site, plus `LOOP_FACTOR` times its baseline's.
const LOOP_FLOOR: u64 = 3_000_000;
const LOOP_FACTOR: u64 = 100;
/// The harness cannot stop at a failure, so the likeliest killers get processes of their own.
/// The last size keeps a command line short enough.
const BATCHES: [usize; 3] = [1, 8, 4000];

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
    /// The last test before an exit handler that failed, and what that printed.
    teardown: Option<(String, String)>,
}

impl Caster<'_> {
    pub fn cast(&mut self, roster: &Roster, cast: &Cast) -> Result<CastResult> {
        let route = self.schemata.routes.get(&cast.site.key).context("the site was not in the build")?;
        if let (Route::Refused(error_text), false) = (route, cast.control) {
            return Ok(CastResult { status: Status::CompileError, message: error_text.clone(), ..Default::default() });
        }
        self.schemata.clear_temporary_files(self.runner.hello)?;
        let mut tally = Tally::default();
        tally.result.slow_path = matches!(route, Route::Patched | Route::Untraced);
        match self.run_programs(roster, cast, &mut tally) {
            Err(error) if error.is::<Aborted>() => tally.result.status = Status::Aborted,
            Err(error) => {
                tally.result.message = error.downcast::<Refused>()?.0;
                tally.result.status = Status::CompileError;
            }
            Ok(()) if tally.result.status == Status::Aborted => {}
            Ok(()) if tally.result.slow_path || self.schemata.digests.is_empty() => {}
            Ok(()) => tally.result.entered = Some(self.schemata.split_keys(&Vec::from_iter(tally.keys)).1),
        }
        if let (Some((test, message)), Status::Passed) = (tally.teardown, tally.result.status) {
            tally.result = CastResult { status: Status::Failed, teardown: true, test, message, ..tally.result };
        }
        tally.result.missed = !tally.result.loaded;
        Ok(tally.result)
    }

    fn run_programs(&mut self, roster: &Roster, cast: &Cast, tally: &mut Tally) -> Result<()> {
        let site = (!cast.control).then_some(&cast.site);
        let slow_path = tally.result.slow_path;
        let mut queue = by_program(roster, cast)?;
        if slow_path {
            if let Some(site) = site {
                self.patcher.patch_tree(&self.schemata, site)?;
            }
            // What is already compiled comes first, and what costs most to compile comes last.
            let programs = &self.schemata.programs;
            let order = |it: &Program| (!self.patcher.has_kept(site, it), it.target == doctests::TARGET);
            if !cast.control {
                queue.sort_by_cached_key(|&(index, _)| order(&programs[index]));
            }
        }

        tally.result.settled =
            queue.iter().map(|&(index, _)| &self.schemata.programs[index]).all(Program::tests_are_apart);
        let last = queue.len().saturating_sub(1);
        for (turn, (index, members)) in queue.into_iter().enumerate() {
            let switched = &self.schemata.programs[index];
            // With no wekufe on, the switched build is the project. Only the killer, which ran last, needs the same path.
            let rebuilt = slow_path && (site.is_some() || turn == last);
            let program =
                if rebuilt { self.patcher.program(&self.schemata, site, switched)? } else { switched.clone() };
            if turn == 0 || rebuilt {
                Reply::Running.send();
            }
            let key = site.map_or(NO_SITE, |site| site.key);
            let whole = roster.entangled.contains(&index);
            self.run_program(&program, &members, whole, cast.in_order, key, tally)?;
            tally.result.loaded |= rebuilt || tally.reached;
            if rebuilt && (cast.control || tally.result.status != Status::Passed) {
                self.patcher.keep(&self.schemata, site, &program)?;
            }
            if tally.result.status != Status::Passed {
                break;
            }
        }
        Ok(())
    }

    fn run_program(
        &self,
        program: &Program,
        mut members: &[&Member],
        whole: bool,
        in_order: bool,
        key: u32,
        tally: &mut Tally,
    ) -> Result<()> {
        let first = if in_order { BATCHES.len() - 1 } else { 0 };
        let mut sizes = BATCHES[first..].iter().chain(std::iter::repeat(&BATCHES[BATCHES.len() - 1]));
        while !members.is_empty() && tally.result.status == Status::Passed {
            let size = sizes.next().filter(|_| !whole && program.style == Style::Harness).copied();
            let batch;
            (batch, members) = members.split_at(size.unwrap_or(usize::MAX).min(members.len()));
            let names: Vec<&str> = batch.iter().map(|member| member.name.as_str()).collect();
            let usual_steps: u64 = batch.iter().map(|member| member.steps).sum();
            let conditions = Conditions {
                key,
                max_steps: (key != NO_SITE).then_some(LOOP_FLOOR + LOOP_FACTOR * usual_steps),
                memory_limit_mb: self.runner.hello.memory_limit_mb,
                one_thread: !whole && !in_order,
            };
            let run = self.runner.run(program, if whole { &[] } else { &names }, conditions)?;
            // Other tests would only lengthen the control, and tie the cached verdict to code that it does not need.
            let killer = run.verdicts.iter().find(|it| it.status == Status::Failed).map(|it| it.name.as_str());
            if let Some(killer) = killer.filter(|_| program.isolation != Isolation::Shared && key != NO_SITE && !whole)
            {
                let mut alone = Tally::default();
                if names.len() > 1 || !tally.result.ran.is_empty() {
                    alone.add(program, &[killer], key, self.runner.run(program, &[killer], conditions)?);
                }
                if alone.result.status == Status::Failed {
                    alone.result.slow_path = tally.result.slow_path;
                    *tally = alone;
                    break;
                }
            }
            tally.add(program, &names, key, run);
        }
        Ok(())
    }
}

impl Tally {
    fn add(&mut self, program: &Program, names: &[&str], key: u32, run: Run) {
        self.reached |= run.trace.reached.contains(&key);
        self.keys.extend(&run.trace.reached);
        let result = &mut self.result;
        let statuses: HashMap<&str, Status> = run.verdicts.iter().map(|it| (it.name.as_str(), it.status)).collect();
        let having = |status| names.iter().filter(|name| statuses.get(*name).copied() == status).collect::<Vec<_>>();
        let ids = |names: Vec<&&str>| names.into_iter().map(|name| program.test_id(name)).collect::<Vec<_>>();

        let failed = run.verdicts.iter().find(|it| it.status == Status::Failed && names.contains(&it.name.as_str()));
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
            if run.end == End::Early {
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

/// The tests of each program, the programs in the order of their first tests.
fn by_program<'a>(roster: &'a Roster, cast: &Cast) -> Result<Vec<(usize, Vec<&'a Member>)>> {
    let mut programs: Vec<(usize, Vec<&Member>)> = Vec::new();
    for id in cast.tests.iter().flatten() {
        let member = roster.tests.get(id).with_context(|| format!("the baseline has no test {id}"))?;
        match programs.iter_mut().find(|(index, _)| *index == member.program) {
            Some((_, members)) => members.push(member),
            None => programs.push((member.program, vec![member])),
        }
    }
    Ok(programs)
}
