//! Answers kalku's requests.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{bail, Context, Result};

use crate::cargo::{mirror, BuildDir};
use crate::compile::crates::{Crates, Role};
use crate::compile::doctest_coverage::DoctestCoverage;
use crate::compile::patched::{self, Patcher};
use crate::compile::switched::{Loops, Plan};
use crate::protocol::{Cast, Hello, Reply, Request, Site, Skipped, Unit};
use crate::run::baseline::{self, Roster};
use crate::run::cast::Caster;
use crate::run::program::Runner;
use crate::sites;
use crate::workspace::Toolchain;

/// What the lead leaves in the shared folder.
const PLAN: &str = "plan.json";
const ROSTER: &str = "roster.json";

pub struct Worker<'a> {
    hello: &'a Hello,
    crates: Option<Crates<'a>>,
    outside: Vec<PathBuf>,
    loops: Loops,
    doctest_coverage: DoctestCoverage,
    caster: Option<Caster<'a>>,
    roster: Option<Roster>,
}

impl<'a> Worker<'a> {
    pub fn new(hello: &'a Hello) -> Self {
        Worker {
            hello,
            crates: None,
            outside: Vec::new(),
            loops: Loops::new(),
            doctest_coverage: DoctestCoverage::default(),
            caster: None,
            roster: None,
        }
    }

    pub fn answer(&mut self, request: Request) -> Result<Reply> {
        match request {
            Request::Prepare { files } => self.prepare(&files.unwrap_or_default()),
            Request::Update { files, edited, before } => {
                self.update(&files.unwrap_or_default(), &edited.unwrap_or_default(), &before.unwrap_or_default())
            }
            Request::Sites { files, spells } => self.sites(&files.unwrap_or_default(), &spells.unwrap_or_default()),
            Request::Build { sites, units } => self.build(sites.unwrap_or_default(), units.unwrap_or_default()),
            Request::Baseline => self.baseline(),
            Request::Cast(cast) => self.cast(&cast),
            // Each cast is a new process, and nothing of the tree is held open.
            Request::Reset => Ok(Reply::Reset),
            Request::Reload => Ok(Reply::Reload),
            Request::Hello(_) | Request::Abort | Request::Shutdown => bail!("the request is out of order"),
        }
    }

    fn prepare(&mut self, files: &[String]) -> Result<Reply> {
        if self.hello.lead {
            let (dir, scratch) = (self.hello.tree.join(&self.hello.project), &self.hello.scratch);
            let crates = Crates::scan(BuildDir::of_lead(self.hello)?, Toolchain::find(&dir, scratch)?, files)?;
            self.outside = Toolchain::deciding_files(&dir, scratch)?;
            self.outside.push(crates.lock_file());
            self.crates = Some(crates);
        }
        Ok(self.prepared())
    }

    fn update(&mut self, files: &[String], edited: &[String], before: &Path) -> Result<Reply> {
        (self.caster, self.roster) = (None, None);
        let Some(crates) = &mut self.crates else { return Ok(self.prepared()) };
        mirror::remove(&self.hello.shared.join(patched::KEPT))?;
        let still_holds = crates.still_holds(edited, before)?;
        let is_traced =
            |file| files.contains(file) && matches!(crates.role(file), Ok(Role::Code { runs_in_compiler: false, .. }));
        if !still_holds || !edited.iter().all(is_traced) {
            self.doctest_coverage = DoctestCoverage::default();
        }
        if still_holds {
            return Ok(self.prepared());
        }
        self.prepare(files)
    }

    fn prepared(&self) -> Reply {
        let toolchain = self.crates.as_ref().map(|crates| crates.config.toolchain.version.clone()).unwrap_or_default();
        Reply::Prepared { fingerprint: toolchain.clone(), toolchain, outside: self.outside.clone() }
    }

    fn sites(&mut self, files: &[String], spells: &[String]) -> Result<Reply> {
        let crates = self.crates.as_mut().context("sites must follow the lead's prepare")?;
        let (mut sites, mut skipped, mut units) = (Vec::new(), Vec::new(), Vec::new());
        for file in files {
            let whole = |reason: &str| Skipped { file: file.clone(), reason: reason.to_owned(), part: None };
            match crates.role(file)? {
                Role::Test => {}
                Role::BuildScript => skipped.push(whole("build scripts are not mutated")),
                Role::NotBuilt => skipped.push(whole(sites::NOT_BUILT)),
                Role::Code { cfg, runs_in_compiler } => {
                    let mut found = sites::find(&self.hello.tree, file, &cfg)?;
                    found.sites.retain(|site| spells.contains(&site.spell));
                    if runs_in_compiler {
                        found.sites.iter_mut().for_each(|site| site.forms.clear());
                    } else {
                        units.extend(found.units);
                    }
                    self.loops.insert(file.clone(), found.loops);
                    sites.extend(found.sites);
                    skipped.extend(found.skipped);
                }
            }
        }
        Ok(Reply::Sites { sites, skipped, units })
    }

    fn build(&mut self, sites: Vec<Site>, units: Vec<Unit>) -> Result<Reply> {
        let shared = self.hello.shared.join(PLAN);
        let plan = if let Some(crates) = &self.crates {
            let plan = Plan::build(crates, sites, &self.loops, units, &self.doctest_coverage)?;
            fs::write(shared, serde_json::to_vec(&plan)?)?;
            plan
        } else {
            let mut plan: Plan = serde_json::from_slice(&fs::read(shared)?)?;
            if plan.bound_to_tree {
                plan.rebuild_for(self.hello)?;
            }
            plan
        };
        let runner = Runner::new(self.hello, plan.last_key())?;
        self.caster = Some(Caster { plan, runner, patcher: Patcher::new(self.hello) });
        Ok(Reply::Built)
    }

    fn baseline(&mut self) -> Result<Reply> {
        let caster = self.caster.as_ref().context("baseline must follow build")?;
        let roster = baseline::run(&caster.runner, &caster.plan)?;
        fs::write(self.hello.shared.join(ROSTER), serde_json::to_vec(&roster)?)?;
        self.doctest_coverage.learn(&caster.plan, &roster);
        self.roster = Some(roster);
        Ok(Reply::Baseline)
    }

    fn cast(&mut self, cast: &Cast) -> Result<Reply> {
        let caster = self.caster.as_mut().context("cast must follow build")?;
        let roster = match &mut self.roster {
            Some(roster) => roster,
            none => none.insert(serde_json::from_slice(&fs::read(self.hello.shared.join(ROSTER))?)?),
        };
        Ok(Reply::Cast(caster.cast(roster, cast)?))
    }
}
