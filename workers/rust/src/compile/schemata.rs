//! Builds the mutant schemata: one build that holds every wekufe it can, each behind a switch.
//! The lead worker builds them, and leaves their description for the other workers.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{ensure, Result};
use serde::{Deserialize, Serialize};

use super::blame::{Blame, Layout};
use super::crates::Crates;
use super::doctest_coverage::{digests_of, filter, without_sites, DoctestCoverage};
use super::isolation::IsolationCheck;
use super::rewrite::rewrite;
use super::{doctests, programs};
use crate::cargo::{digest, mirror, Build, BuildConfig, BuildDir, Goal, Purpose};
use crate::protocol::{Hello, Reply, Site, Unit};
use crate::run::program::{Program, Style};
use crate::shim::Invocation;
use crate::sites::Form;

/// After this many builds whose errors point at no rewrite, the unchanged project is built to see whether it compiles.
const ROUNDS_BEFORE_PLAIN_BUILD: usize = 3;

/// Where the bodies of loops start, by file.
pub type Loops = HashMap<String, Vec<usize>>;

/// How a wekufe is built.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub enum Route {
    Switched(Infection),
    /// It needs a build of its own, and the baseline shows which tests reach it.
    Patched,
    /// It needs a build of its own, and any test may see it.
    Untraced,
    /// It does not compile, and this is the compiler's error.
    Refused(String),
}

/// The infection condition of a switched wekufe: when it gives another result than the original.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub enum Infection {
    Always,
    WithEqualSides,
    Unknown,
}

#[derive(Deserialize, Serialize)]
pub struct Schemata {
    pub config: BuildConfig,
    pub programs: Vec<Program>,
    pub routes: BTreeMap<u32, Route>,
    /// With the forms that the compiler accepted.
    pub sites: Vec<Site>,
    pub loops: Loops,
    /// The calls of rustdoc that compile the doc tests.
    rustdocs: Vec<Invocation>,
    /// The baseline has compiled every doc test that it could ask for.
    has_all_doctests: bool,
    /// The keys of the sites and functions in each file.
    pub keys: BTreeMap<PathBuf, Vec<u32>>,
    /// The files of the procedural macros, and of the crates that they use.
    pub macro_sources: BTreeSet<PathBuf>,
    /// A digest of each function that records its entry. The functions' keys follow those of the sites.
    pub digests: Vec<String>,
    /// The rustdoc filters of the doc tests that a session's edit can affect. `None` means all.
    doc_filters: Option<Vec<String>>,
    /// Those of the doc tests that were compiled.
    pub compiled_filters: Option<Vec<String>>,
    /// The text of each rewritten file.
    rewritten: BTreeMap<String, String>,
    /// The programs have the lead's folders compiled in, so each worker must build its own programs.
    pub bound_to_tree: bool,
    /// Tests load no other build output, so a copy of a test's executable still works after a later build.
    pub self_contained: bool,
}

impl Schemata {
    pub fn build(
        crates: &Crates,
        mut sites: Vec<Site>,
        loops: &Loops,
        mut bodies: Vec<Unit>,
        doctest_coverage: &DoctestCoverage,
    ) -> Result<Schemata> {
        let Crates { build_dir, config, compilations, .. } = crates;
        Reply::Progress { message: "compiling the wekufe" }.send();
        let mut refused = BTreeMap::new();
        let (build, layout, rewritten) = compile(build_dir, config, &mut sites, loops, &mut bodies, &mut refused)?;

        let mut routes: BTreeMap<u32, Route> = sites.iter().map(|site| (site.key, route(site))).collect();
        routes.append(&mut refused);
        for lint in build.diagnostics().filter(|diagnostic| diagnostic.is_denied_by_default()) {
            let error_text = lint.rendered.as_deref().and_then(|text| text.lines().next()).unwrap_or_default();
            let refusal = Route::Refused(error_text.replacen("warning", "error", 1));
            routes.extend(layout.wekufe_of(lint).map(|key| (key, refusal)));
        }

        let mut programs = programs::launched(build_dir, &build)?;
        let mut isolation = IsolationCheck::new(crates);
        for program in &mut programs {
            let Some(compilation) = compilations.iter().find(|compilation| compilation.output() == program.executable)
            else {
                continue;
            };
            if !compilation.args.iter().any(|arg| arg == "--test") {
                program.style = Style::Exit { must_fail: false };
            }
            program.isolation = isolation.of(compilation);
            program.sources = crates.test_sources(compilation)?;
        }
        let digests = digests_of(&bodies, &build_dir.hello.tree)?;
        let is_traced = |route: &Route| matches!(route, Route::Switched(_) | Route::Patched);
        let unaffected = without_sites(&bodies, &digests, &sites).filter(|_| routes.values().all(is_traced));
        let doc_filters = unaffected.and_then(|unaffected| doctest_coverage.affected(&unaffected));

        let bound_to_tree = compilations.iter().any(names_its_folders);
        let is_loaded_later = |compilation: &Invocation| {
            compilation.values("--crate-type").any(|it| it == "bin" || it.ends_with("dylib"))
        };
        let self_contained =
            !bound_to_tree && !compilations.iter().any(|it| is_loaded_later(it) && !it.is_build_script());
        let mut keys: BTreeMap<PathBuf, Vec<u32>> = BTreeMap::new();
        let of_bodies = bodies.iter().map(|body| &body.file).zip(sites.len() as u32 + 1..);
        for (file, key) in sites.iter().map(|site| (&site.file, site.key)).chain(of_bodies) {
            keys.entry(file.into()).or_default().push(key);
        }
        Ok(Schemata {
            keys,
            sites,
            loops: loops.clone(),
            rustdocs: doctests::rustdocs(&build),
            has_all_doctests: false,
            macro_sources: crates.macro_sources()?,
            config: config.clone(),
            programs,
            routes,
            digests,
            doc_filters,
            compiled_filters: None,
            rewritten,
            bound_to_tree,
            self_contained,
        })
    }

    pub fn program(&self, id: &str) -> Option<&Program> {
        self.programs.iter().find(|program| program.id == id)
    }

    /// Compiles the doc tests that a baseline is to run. Each is a program of its own, so they can cost more than the crate.
    pub fn compile_doctests(&mut self, hello: &Hello, skip: &HashSet<String>) -> Result<()> {
        if self.has_all_doctests {
            return Ok(());
        }
        let is_traced = self.routes.values().all(|route| *route != Route::Untraced);
        let mut filters = self.doc_filters.clone();
        self.has_all_doctests = skip.is_empty() || !is_traced;
        if !self.has_all_doctests {
            let listed = doctests::list(&self.config, &self.rustdocs, &hello.scratch)?.into_iter();
            let wanted = listed.filter(|(id, _)| !skip.contains(id)).map(|(_, name)| filter(&name));
            let wanted = wanted.filter(|it| self.doc_filters.as_ref().is_none_or(|affected| affected.contains(it)));
            filters = Some(Vec::from_iter(BTreeSet::from_iter(wanted)));
        }
        let (lead, folder) = (BuildDir::of_seed(hello, &self.config), self.config.seed.join("doctests"));
        self.programs.retain(|program| program.target != doctests::TARGET);
        self.programs.extend(doctests::compile(&lead, &self.config, &self.rustdocs, &folder, filters.as_deref())?);
        self.compiled_filters = filters;
        Ok(())
    }

    /// Compiles doc tests that the baseline skipped, for a cast that names them.
    pub fn add_doctests(&mut self, hello: &Hello, names: &[&str]) -> Result<()> {
        let Some(compiled) = &mut self.compiled_filters else { return Ok(()) };
        let filters = Vec::from_iter(names.iter().map(|name| filter(name)).filter(|it| !compiled.contains(it)));
        compiled.extend(filters.clone());
        let (lead, folder) = (BuildDir::of_seed(hello, &self.config), hello.scratch.join(digest(&filters)));
        let mut added = doctests::compile(&lead, &self.config, &self.rustdocs, &folder, Some(&filters))?;
        added.retain(|program| self.program(&program.id).is_none());
        self.programs.extend(added);
        Ok(())
    }

    /// Takes the doc tests that the lead compiled after this worker loaded the schemata.
    pub fn take_doctests(&mut self, lead: Schemata) {
        self.programs.retain(|program| program.target != doctests::TARGET);
        self.programs.extend(lead.programs.into_iter().filter(|program| program.target == doctests::TARGET));
        self.compiled_filters = lead.compiled_filters;
    }

    /// Removes what earlier tests left in `CARGO_TARGET_TMPDIR`, which lies outside all that kalku restores.
    pub fn clear_temporary_files(&self, hello: &Hello) -> Result<()> {
        if self.bound_to_tree {
            BuildDir::clear_temporary_files(hello)?;
        }
        Ok(())
    }

    pub fn keys_in(&self, files: &BTreeSet<PathBuf>) -> Vec<u32> {
        files.iter().filter_map(|file| self.keys.get(file)).flatten().copied().collect()
    }

    pub fn last_key(&self) -> u32 {
        (self.routes.len() + self.digests.len()) as u32
    }

    /// Splits probe keys into the keys of sites, and the indexes of functions in kalku's list of units.
    pub fn split_keys(&self, keys: &[u32]) -> (Vec<u32>, Vec<u32>) {
        let first = self.routes.len() as u32 + 1;
        let sites = keys.iter().copied().filter(|&key| key < first).collect();
        (sites, keys.iter().filter_map(|key| key.checked_sub(first)).collect())
    }

    /// Makes the same build for another worker's tree. Doc tests stay the lead's.
    pub fn rebuild_for(&mut self, hello: &Hello) -> Result<()> {
        let build_dir = BuildDir::seeded(hello, Purpose::OwnSchemata, &self.config)?;
        for (file, text) in &self.rewritten {
            mirror::write(&build_dir.mirror.join(file), text)?;
        }
        let build = build_dir.build(&self.config, Goal::Tests)?;
        build.require_success()?;
        for own in programs::launched(&build_dir, &build)? {
            if let Some(program) = self.programs.iter_mut().find(|program| program.id == own.id) {
                *program = Program {
                    sources: program.sources.clone(),
                    style: program.style.clone(),
                    isolation: program.isolation,
                    ..own
                };
            }
        }
        Ok(())
    }
}

fn route(site: &Site) -> Route {
    match site.forms.first() {
        None => Route::Untraced,
        Some(Form::Reach { .. }) => Route::Patched,
        Some(Form::Compare { new, .. }) if new.starts_with(['<', '>']) => Route::Switched(Infection::WithEqualSides),
        Some(Form::Compare { .. } | Form::Flip { .. } | Form::DropNot { .. }) => Route::Switched(Infection::Always),
        Some(_) => Route::Switched(Infection::Unknown),
    }
}

/// Builds until the compiler accepts: each site that causes an error moves on to its next form.
fn compile(
    build_dir: &BuildDir,
    config: &BuildConfig,
    sites: &mut [Site],
    loops: &Loops,
    bodies: &mut Vec<Unit>,
    refused: &mut BTreeMap<u32, Route>,
) -> Result<(Build, Layout, BTreeMap<String, String>)> {
    let mut sources = BTreeMap::new();
    for file in sites.iter().map(|site| &site.file).chain(bodies.iter().map(|body| &body.file)) {
        if !sources.contains_key(file) {
            sources.insert(file.clone(), fs::read_to_string(build_dir.hello.tree.join(file))?);
        }
    }
    let (mut failures, mut project_builds) = (0, false);
    loop {
        let mut layout = Layout { workspace: build_dir.mirror.join(&config.workspace), files: HashMap::new() };
        let mut texts = BTreeMap::new();
        for (file, source) in &sources {
            let keyed = bodies.iter().zip(sites.len() as u32 + 1..);
            let entries: Vec<_> = keyed
                .filter(|(it, _)| it.file == *file)
                .map(|(it, key)| (it.start, format!("__kalku::enter({key}); ")))
                .collect();
            let own: Vec<&mut Site> = sites.iter_mut().filter(|it| it.file == *file && !it.forms.is_empty()).collect();
            let loops = loops.get(file).filter(|_| !own.is_empty());
            let rewritten = rewrite(source, own, loops.map_or(&[], Vec::as_slice), entries);
            mirror::write(&build_dir.mirror.join(file), &rewritten.text)?;
            layout.files.insert(build_dir.mirror.join(file), rewritten.places);
            texts.insert(file.clone(), rewritten.text);
        }
        // A macro may hand its argument to a constant, and then a wekufe that loops would hold up the whole build.
        let copies_a_call = |site: &Site| matches!(site.forms.first(), Some(Form::EitherCall { .. }));
        let has_copies = sites.iter().any(copies_a_call);
        let build = build_dir.build(config, if has_copies { Goal::TestsWithQuickConstants } else { Goal::Tests })?;
        if build.succeeded {
            return Ok((build, layout, texts));
        }
        if has_copies && build.stopped_at_slow_constant() {
            sites.iter_mut().filter(|site| copies_a_call(site)).for_each(|site| _ = site.forms.remove(0));
            continue;
        }

        let (blamed, is_certain) = blamed(&build, &layout, sites);
        failures += usize::from(!is_certain);
        if !project_builds && (blamed.is_empty() || failures == ROUNDS_BEFORE_PLAIN_BUILD) {
            for (file, source) in &sources {
                mirror::write(&build_dir.mirror.join(file), source)?;
            }
            build_dir.build(config, Goal::Tests)?.require_success()?;
            project_builds = true;
        }
        if blamed.is_empty() && !bodies.is_empty() {
            // No site is to blame. Stop tracing functions before giving up any site, since that only serves the cache.
            bodies.clear();
            continue;
        }
        let mut moved = false;
        // The copy has the operands of the original, so the patch would draw the same error.
        for error in build.diagnostics().filter(|diagnostic| diagnostic.is_missing_operation()) {
            let key = layout.wekufe_of(error);
            if let Some(site) = sites.iter_mut().find(|site| Some(site.key) == key && site.spell == "arithmetic") {
                refused.insert(site.key, Route::Refused(error.rendered.clone().unwrap_or_default()));
                (site.forms, moved) = (Vec::new(), true);
            }
        }
        for site in sites.iter_mut().filter(|site| !site.forms.is_empty()) {
            if blamed.is_empty() || blamed.contains(&site.key) {
                site.forms.remove(0);
                moved = true;
            }
        }
        ensure!(moved, "the project builds only some of the time:\n{}", build.error_text());
    }
}

/// The keys of the sites to blame, and whether the errors point right at them.
fn blamed(build: &Build, layout: &Layout, sites: &[Site]) -> (HashSet<u32>, bool) {
    let (mut pointed_at, mut nearby) = (HashSet::new(), HashSet::new());
    for error in build.diagnostics().filter(|diagnostic| diagnostic.is_error()) {
        eprintln!("{}", error.rendered.as_deref().unwrap_or_default());
        match layout.blame(error) {
            Blame::Sites(keys) => pointed_at.extend(keys),
            Blame::After(key) => {
                let last = sites.iter().filter(|site| site.key == key);
                let together = |last: &Site, site: &Site| site.file == last.file && site.enclosing == last.enclosing;
                nearby.extend(
                    last.flat_map(|last| sites.iter().filter(move |site| together(last, site))).map(|it| it.key),
                );
            }
            Blame::Nobody => {}
        }
    }
    // An error that points at no rewrite is often a consequence of one that does.
    if pointed_at.is_empty() {
        (nearby, false)
    } else {
        (pointed_at, true)
    }
}

/// Whether the crate has the path of its package or of its temporary folder compiled in, through `env!`.
fn names_its_folders(compilation: &Invocation) -> bool {
    let read = fs::read_to_string(compilation.output().with_extension("d")).unwrap_or_default();
    !compilation.is_build_script()
        && ["CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH", "CARGO_TARGET_TMPDIR"]
            .iter()
            .any(|name| read.contains(&format!("env-dep:{name}=")))
}
