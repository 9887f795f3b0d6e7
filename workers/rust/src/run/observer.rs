//! Runs tests for the baseline, and credits them with the code that they build by running cargo.
//!
//! Such a build has no switch to record what ran, so a test is taken to reach all of every file that it built.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::program::{Conditions, Program, Run, Runner};
use crate::cargo::nested;
use crate::compile::schemata::Schemata;

pub struct Observer<'a> {
    pub runner: &'a Runner<'a>,
    schemata: &'a Schemata,
    /// The files in scope that runs have built.
    pub nested_sources: BTreeSet<PathBuf>,
    /// The longest run that built any. Later runs reuse its build, but a cast starts with none.
    pub nested_ms: f64,
    /// Some run has started a process.
    pub started_process: bool,
}

impl<'a> Observer<'a> {
    pub fn new(runner: &'a Runner<'a>, schemata: &'a Schemata) -> Result<Self> {
        let observer =
            Observer { runner, schemata, nested_sources: BTreeSet::new(), nested_ms: 0.0, started_process: false };
        // What a setup command built is no test's doing.
        observer.take_built_sources()?;
        Ok(observer)
    }

    pub fn run(&mut self, program: &Program, names: &[&str]) -> Result<Run> {
        let mut run = self.runner.run(program, names, Conditions::default())?;
        self.started_process |= run.started_process;
        let built = self.take_built_sources()?;
        if !built.is_empty() {
            let keys = self.schemata.keys_in(&built);
            run.trace.reached = Vec::from_iter(BTreeSet::from_iter(run.trace.reached.iter().chain(&keys).copied()));
            run.trace.unsure.extend(keys);
            self.nested_sources.extend(built);
            self.nested_ms = self.nested_ms.max(run.ms);
        }
        Ok(run)
    }

    fn take_built_sources(&self) -> Result<BTreeSet<PathBuf>> {
        let (tree, config) = (self.runner.hello.tree.canonicalize()?, &self.schemata.config);
        let temporary = [std::env::temp_dir(), config.seed.join("target/tmp")];
        let mut built = BTreeSet::new();
        for folder in config.possible_targets.iter().map(|target| tree.join(target)).chain(temporary) {
            let sources = nested::take_built_sources(&folder)?;
            built.extend(sources.iter().filter_map(|source| source.strip_prefix(&tree).ok()).map(Path::to_owned));
        }
        built.retain(|file| self.schemata.keys.contains_key(file));
        Ok(built)
    }
}
