//! Answers kalku's requests.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{bail, Context, Result};

use crate::cargo::dependencies::Outside;
use crate::cargo::mirror;
use crate::compile::crates::Crates;
use crate::compile::doctest_coverage::DoctestCoverage;
use crate::compile::patched::{self, Patcher};
use crate::compile::roles::{role_of, Role};
use crate::compile::schemata::{Loops, Schemata};
use crate::plain::PlainCommands;
use crate::protocol::{AskPlain, Cast, FindWitness, Hello, Reply, Request, Site, Unit};
use crate::run::baseline;
use crate::run::cast::{BaselineTests, Caster};
use crate::run::program::Runner;
use crate::sites::{self, Found, Unmeasured};
use crate::witness::{Recording, Search};

/// What the lead leaves in the shared folder.
const SCHEMATA: &str = "schemata.json";
/// The same with the doc tests. Other workers may be reading the first file while the lead writes this one.
const AFTER_BASELINE: &str = "schemata-with-doctests.json";

pub struct Worker<'a> {
    hello: &'a Hello,
    crates: Option<Crates<'a>>,
    loops: Loops,
    doctest_coverage: DoctestCoverage,
    caster: Option<Caster<'a>>,
    plain: Option<PlainCommands>,
    recording: Option<Recording<'a>>,
    baseline: BaselineTests,
    /// The part of a baseline that has arrived since the last `adopt`.
    arriving: BaselineTests,
}

impl<'a> Worker<'a> {
    pub fn new(hello: &'a Hello) -> Self {
        Worker {
            hello,
            crates: None,
            loops: Loops::new(),
            doctest_coverage: DoctestCoverage::default(),
            caster: None,
            plain: None,
            recording: None,
            baseline: BaselineTests::default(),
            arriving: BaselineTests::default(),
        }
    }

    /// The messages that hand over a baseline have no reply.
    pub fn answer(&mut self, request: Request) -> Result<Option<Reply>> {
        let reply = match request {
            Request::Suite(suite) => {
                self.arriving.whole.extend(suite.whole.then(|| suite.id.clone()));
                self.arriving.nested_sources.insert(suite.id, suite.data.nested_sources);
                return Ok(None);
            }
            Request::Test(test) => {
                self.arriving.tests.insert(test.id.clone(), test);
                return Ok(None);
            }
            Request::Adopt => {
                self.baseline = std::mem::take(&mut self.arriving);
                if let (Some(caster), None) = (&mut self.caster, &self.crates) {
                    caster
                        .schemata
                        .take_doctests(serde_json::from_slice(&fs::read(self.hello.shared.join(AFTER_BASELINE))?)?);
                }
                Ok(Reply::Adopt)
            }
            Request::Prepare { files } => self.prepare(&files.unwrap_or_default()),
            Request::Update { files, edited, before } => {
                self.update(&files.unwrap_or_default(), &edited.unwrap_or_default(), &before.unwrap_or_default())
            }
            Request::Sites { files, spells } => self.sites(&files.unwrap_or_default(), &spells.unwrap_or_default()),
            Request::Build { sites, units } => self.build(sites.unwrap_or_default(), units.unwrap_or_default()),
            Request::Baseline { skip } => self.baseline(&skip.unwrap_or_default()),
            Request::Witness(asked) => self.witness(&asked),
            Request::Plain(asked) => self.plain(&asked),
            Request::Cast(cast) => self.cast(&cast),
            // Each cast is a new process, and nothing of the tree is held open.
            Request::Reset => Ok(Reply::Reset),
            Request::Reload => Ok(Reply::Reload),
            Request::Hello(_) | Request::Abort | Request::Shutdown => bail!("the request is out of order"),
        };
        reply.map(Some)
    }

    fn prepare(&mut self, files: &[String]) -> Result<Reply> {
        if self.hello.lead {
            self.crates = Some(Crates::scan(self.hello, files)?);
        }
        Ok(self.prepared())
    }

    fn update(&mut self, files: &[String], edited: &[String], before: &Path) -> Result<Reply> {
        self.caster = None;
        let Some(crates) = &mut self.crates else { return Ok(self.prepared()) };
        mirror::remove(&self.hello.shared.join(patched::KEPT))?;
        let (mut only_bodies, mut all_traced) = (true, true);
        for file in edited {
            let Role::Code { cfg, runs_in_compiler } = role_of(crates, file)? else {
                only_bodies = false;
                break;
            };
            only_bodies &= sites::outline(before, file, &cfg)? == sites::outline(&self.hello.tree, file, &cfg)?;
            all_traced &= files.contains(file) && !runs_in_compiler;
        }
        if !only_bodies || !all_traced {
            self.doctest_coverage = DoctestCoverage::default();
        }
        if !only_bodies {
            return self.prepare(files);
        }
        // An edit inside a function changes nothing that the scan found.
        mirror::sync(self.hello, &crates.build_dir.mirror)?;
        Ok(self.prepared())
    }

    fn prepared(&self) -> Reply {
        let known = self.crates.as_ref().map(|it| (it.config.toolchain.version.clone(), it.outside.clone()));
        let (toolchain, Outside { paths, trees }) = known.unwrap_or_default();
        Reply::Prepared { fingerprint: toolchain.clone(), toolchain, outside: paths, outside_trees: trees }
    }

    fn sites(&mut self, files: &[String], spells: &[String]) -> Result<Reply> {
        let crates = self.crates.as_mut().context("sites must follow the lead's prepare")?;
        let (mut sites, mut skipped, mut units) = (Vec::new(), Vec::new(), Vec::new());
        for file in files {
            let found = match role_of(crates, file)? {
                Role::Test => continue,
                Role::Vendored => Found::skipping(file, &Unmeasured::because("vendored", None)),
                Role::Unmeasured { cfg, why } => sites::find(&self.hello.tree, file, &cfg, spells, Some(why))?,
                Role::Code { cfg, runs_in_compiler } => {
                    let mut found = sites::find(&self.hello.tree, file, &cfg, spells, None)?;
                    if runs_in_compiler {
                        found.sites.iter_mut().for_each(|site| site.forms.clear());
                        found.units.clear();
                    }
                    found
                }
            };
            self.loops.insert(file.clone(), found.loops);
            sites.extend(found.sites);
            skipped.extend(found.skipped);
            units.extend(found.units);
        }
        Ok(Reply::Sites { sites, skipped, units })
    }

    fn build(&mut self, sites: Vec<Site>, units: Vec<Unit>) -> Result<Reply> {
        let shared = self.hello.shared.join(SCHEMATA);
        let schemata = if let Some(crates) = &self.crates {
            let schemata = Schemata::build(crates, sites, &self.loops, units, &self.doctest_coverage)?;
            fs::write(shared, serde_json::to_vec(&schemata)?)?;
            schemata
        } else {
            let mut schemata: Schemata = serde_json::from_slice(&fs::read(shared)?)?;
            if schemata.bound_to_tree {
                schemata.rebuild_for(self.hello)?;
            }
            schemata
        };
        (self.plain, self.recording, self.baseline) = Default::default();
        let runner = Runner::new(self.hello, schemata.last_key(), &schemata.config)?;
        self.caster = Some(Caster { schemata, runner, patcher: Patcher::new(self.hello) });
        Ok(Reply::Built)
    }

    fn baseline(&mut self, skip: &HashSet<String>) -> Result<Reply> {
        let caster = self.caster.as_mut().context("baseline must follow build")?;
        caster.schemata.compile_doctests(self.hello, skip)?;
        fs::write(self.hello.shared.join(AFTER_BASELINE), serde_json::to_vec(&caster.schemata)?)?;
        caster.schemata.clear_temporary_files(self.hello)?;
        let (entered, traced) = baseline::run(&caster.runner, &caster.schemata, skip, &mut self.baseline)?;
        self.doctest_coverage.learn(&caster.schemata, &entered);
        Ok(Reply::Baseline { traced })
    }

    fn plain(&mut self, asked: &AskPlain) -> Result<Reply> {
        let schemata = &self.caster.as_ref().context("plain must follow build")?.schemata;
        let plain = match &mut self.plain {
            Some(plain) => plain,
            none => none.insert(PlainCommands::new(self.hello, schemata)?),
        };
        Ok(Reply::Plain(plain.answer(self.hello, schemata, &self.baseline, asked)?))
    }

    fn witness(&mut self, asked: &FindWitness) -> Result<Reply> {
        let Caster { schemata, runner, .. } = self.caster.as_ref().context("witness must follow build")?;
        Ok(Reply::Witness(Search { schemata, runner, baseline: &self.baseline, asked }.run(&mut self.recording)?))
    }

    fn cast(&mut self, cast: &Cast) -> Result<Reply> {
        let caster = self.caster.as_mut().context("cast must follow build")?;
        Ok(Reply::Cast(caster.cast(&self.baseline, cast)?))
    }
}
