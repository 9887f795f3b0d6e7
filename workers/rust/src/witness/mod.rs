//! Answers the request `witness`: first from the calls that the tests make, and then from varied arguments.

mod build;
mod functions;
mod offered;
mod records;
mod values;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

pub use build::Recording;
use functions::Function;
use records::{Call, Difference};
use values::Value;

use crate::compile::isolation;
use crate::compile::schemata::{Route, Schemata};
use crate::process::{self, Aborted};
use crate::protocol::{FindWitness, Found, LoopLimit, Reply, Witnessed, NO_SITE};
use crate::run::cast::BaselineTests;
use crate::run::program::{Conditions, Program, Runner, Style};

const MAX_TESTS: usize = 20;
const MAX_SEEDS: usize = 4;
const MAX_HINTS: usize = 30;
const MAX_INPUTS: usize = 2000;
/// How many of the inputs that are one change from a test's are changed once more.
const CHANGED_TWICE: usize = 30;
const MAX_STEPS: u64 = 20_000_000;

/// One test, in a build that records calls.
struct Trial<'a> {
    runner: &'a Runner<'a>,
    program: Program,
    test: &'a str,
    /// The place of the site's function.
    holder: usize,
}

impl Trial<'_> {
    /// `varied` is the function to call with the written inputs, and what seals the process.
    fn calls(
        &self,
        key: u32,
        varied: Option<(usize, &[String])>,
        functions: &[Function],
    ) -> Result<(Vec<Call>, Duration)> {
        let hello = self.runner.hello;
        let loop_limit = varied.map(|_| LoopLimit { steps: MAX_STEPS, ms: 0.0 });
        let conditions =
            Conditions { key, others: &[], loop_limit, memory_limit_mb: hello.memory_limit_mb, one_thread: true };
        let mut command = self.runner.command(varied.map_or(&[], |(_, seal)| seal), &self.program, conditions)?;
        command.args(["--exact", self.test]).env("KALKU_RUST_FUNCTION", self.holder.to_string());
        if let Some((function, _)) = varied {
            command
                .env("KALKU_RUST_VARIED", function.to_string())
                .env("KALKU_RUST_INPUTS", hello.scratch.join("inputs"));
        }
        let ended = process::run(&mut command, &hello.scratch)?;
        let stderr = if varied.is_some() { ended.stderr.split("kalku varies").nth(1) } else { Some(&*ended.stderr) };
        Ok((records::read(stderr.unwrap_or_default(), functions), Duration::from_secs_f64(ended.ms / 1000.0)))
    }

    /// Also returns the calls without the wekufe, and takes the time of its runs from `left`.
    fn compare(
        &self,
        key: u32,
        varied: Option<(usize, &[String])>,
        functions: &[Function],
        left: &mut Duration,
    ) -> Result<(Option<Difference>, Vec<Call>)> {
        let mut run = |key| -> Result<Vec<Call>> {
            let (calls, took) = self.calls(key, varied, functions)?;
            *left = left.saturating_sub(took);
            Ok(calls)
        };
        let mut first = run(NO_SITE)?;
        // An input on which the original panics is taken to be invalid.
        first.retain(|call| varied.is_none() || !call.panics());
        let changed = run(key)?;
        if records::best(&first, &first, &changed, functions).is_none() {
            return Ok((None, first));
        }
        Ok((records::best(&first, &run(NO_SITE)?, &changed, functions), first))
    }
}

pub struct Search<'a, 'h> {
    pub schemata: &'a Schemata,
    pub runner: &'a Runner<'h>,
    pub baseline: &'a BaselineTests,
    pub asked: &'a FindWitness,
}

impl<'h> Search<'_, 'h> {
    /// `recording` is kept from one survivor to the next.
    pub fn run(&self, recording: &mut Option<Recording<'h>>) -> Result<Witnessed> {
        let site = &self.asked.site;
        if !matches!(self.schemata.routes.get(&site.key), Some(Route::Switched(_))) {
            return Ok(Witnessed::default());
        }
        let searched = match recording.take().filter(|it| it.file == site.file) {
            Some(kept) => Ok(kept),
            None => Recording::new(self.runner.hello, self.schemata, &site.file),
        };
        match searched.and_then(|it| self.search(recording.insert(it))) {
            Err(error) if error.is::<Aborted>() => Ok(Witnessed::default()),
            other => other,
        }
    }

    fn search(&self, recording: &mut Recording) -> Result<Witnessed> {
        let site = &self.asked.site;
        let Some(holder) = recording.functions.iter().position(|it| it.whole.contains(&site.start)) else {
            return Ok(Witnessed::default());
        };
        let (mut left, mut searched, mut seeds) = (Duration::from_secs_f64(self.asked.ms / 1000.0), false, Vec::new());
        let tests = self.asked.tests.iter().filter_map(|id| self.baseline.tests.get(id));
        let tests = tests.filter_map(|test| Some((test, self.schemata.program(&test.program)?)));
        let tests = Vec::from_iter(tests.filter(|(_, like)| like.style == Style::Harness));
        // Each further target would cost a build.
        for (test, like) in tests.iter().filter(|(_, like)| like.target == tests[0].1.target).take(MAX_TESTS) {
            let Some(program) = recording.program(self.schemata, like)? else { break };
            Reply::Running.send();
            let trial = Trial { runner: self.runner, program, test: &test.name, holder };
            let (found, calls) = trial.compare(site.key, None, &recording.functions, &mut left)?;
            if let Some(found) = found {
                return Ok(self.describe(&found, "tests", trial.test, recording));
            }
            searched |= !calls.is_empty();
            seeds.push((trial, calls));
            if left.as_secs_f64() * 2000.0 < self.asked.ms {
                break;
            }
        }

        let is_safe = |calls: &[Call]| calls.iter().all(|call| call.is_quiet);
        let seal = self.asked.sealed.as_ref().filter(|_| !isolation::reaches_outside(&recording.source));
        let seeds = seeds.iter().filter(|(_, calls)| is_safe(calls));
        let seeds = seeds.filter_map(|(trial, calls)| Some((trial, seal?, inputs(calls, recording, holder)?)));
        for (trial, seal, (function, inputs)) in seeds.take(MAX_SEEDS) {
            std::fs::write(self.runner.hello.scratch.join("inputs"), inputs)?;
            let varied = Some((function, &seal.command[..]));
            if let (Some(found), _) = trial.compare(site.key, varied, &recording.functions, &mut left)? {
                return Ok(self.describe(&found, "varied", trial.test, recording));
            }
            if left.is_zero() {
                break;
            }
        }
        Ok(Witnessed { searched, ..Witnessed::default() })
    }

    fn describe(&self, found: &Difference, from: &'static str, test: &str, recording: &Recording) -> Witnessed {
        let function = &recording.functions[found.call.function];
        let owner = &function.path[function.path.len() - usize::from(function.is_method)..];
        let (original, changed) = (found.original.clone(), found.changed.clone());
        Witnessed {
            searched: true,
            found: Some(Found {
                call: found.call.source(function, owner),
                original,
                changed,
                from,
                test: test.to_owned(),
            }),
            offered: offered::test(&self.runner.hello.tree, &self.schemata.programs, &self.asked.site, function, found),
        }
    }
}

/// A function that can be varied, and inputs near those of its calls, one a line and the shortest first.
fn inputs(calls: &[Call], recording: &Recording, holder: usize) -> Option<(usize, String)> {
    // The callers of a private function may never give it a varied input.
    let functions = &recording.functions;
    let can_vary =
        |call: &&Call| (call.is_outermost || functions[call.function].is_public) && functions[call.function].can_vary();
    let function = calls.iter().filter(can_vary).min_by_key(|call| !call.is_outermost)?.function;
    let receivers = functions[function].parameters.iter().filter(|it| it.is_receiver()).count();
    let own = calls.iter().filter(|call| call.function == function).take(MAX_TESTS);
    let values = |call: &Call| call.arguments[receivers..].iter().map(|text| Value::parse(text)).collect();
    let seeds: Vec<Vec<Value>> = own.clone().filter_map(values).collect();

    let mut hints = values::literals_in(&recording.source[functions[holder].whole.clone()]);
    let is_constant = |line: &&str| line.split_whitespace().take(2).any(|word| word == "const" || word == "static");
    hints.extend(recording.source.lines().filter(is_constant).flat_map(values::literals_in));
    hints.extend(own.flat_map(|call| values::literals_in(&call.arguments.join(" "))));
    let mut seen = HashSet::new();
    hints.retain(|hint| seen.insert(hint.source("")));
    hints.truncate(MAX_HINTS);

    let words = |input: &Vec<Value>| Vec::from_iter(input.iter().map(Value::words)).join(" ");
    let mut near: Vec<Vec<Value>> = seeds.iter().flat_map(|seed| values::with_one_changed(seed, &hints)).collect();
    near.sort_by_cached_key(|input| words(input).len());
    let further = near.iter().take(CHANGED_TWICE).flat_map(|input| values::with_one_changed(input, &hints));
    let mut seen = HashSet::new();
    let lines = near.iter().cloned().chain(further).map(|input| words(&input) + "\n");
    Some((function, lines.filter(|line| seen.insert(line.clone())).take(MAX_INPUTS).collect()))
}
