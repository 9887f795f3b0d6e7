//! The slow path: patches one wekufe into the source and builds it, when the schemata cannot hold it.
//! A test target is compiled only when a cast gets to it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::schemata::Schemata;
use super::{doctests, programs};
use crate::cargo::{digest, mirror, BuildDir, Goal, Purpose};
use crate::protocol::{Hello, Reply, Site, NO_SITE};
use crate::run::program::{Program, Style};

/// How many executables are kept for controls and repeated casts.
const MAX_KEPT: usize = 200;
/// The folder of the kept executables, inside the folder that workers share.
pub const KEPT: &str = "kept";

/// The error of a wekufe that the compiler refuses.
#[derive(Clone, Debug)]
pub struct Refused {
    pub message: String,
    /// The wekufe is in a procedural macro that still compiles. What the compiler refuses is a use of that macro.
    pub at_use: bool,
}

impl std::fmt::Display for Refused {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Refused {}

pub struct Patcher<'a> {
    hello: &'a Hello,
    patched: Builder<'a>,
    /// Builds the controls when executables cannot be kept, so that a control does not undo its wekufe's build.
    control: Builder<'a>,
    /// The targets that a changed macro broke, by the site's key. kalku repeats a kill, and need not build it again.
    broken: HashMap<(u32, String), Refused>,
}

/// A build folder that holds one wekufe, or none.
struct Builder<'a> {
    purpose: Purpose,
    build_dir: Option<BuildDir<'a>>,
    /// The site whose wekufe is in the mirror, and the original text of its file.
    applied: Option<(Site, String)>,
    /// The programs built from the mirror as it stands, by their target.
    built: HashMap<String, Vec<Program>>,
}

/// The file with the wekufe. Lines that it removes are left blank, since doc tests are named by line.
fn patch(site: &Site, source: &str) -> String {
    let lost =
        source[site.start..site.end].matches('\n').count().saturating_sub(site.replacement.matches('\n').count());
    [&source[..site.start], &site.replacement, &"\n".repeat(lost), &source[site.end..]].concat()
}

pub fn patch_file(tree: &Path, site: &Site) -> Result<()> {
    let path = tree.join(&site.file);
    mirror::write(&path, &patch(site, &fs::read_to_string(&path)?))
}

impl<'a> Patcher<'a> {
    pub fn new(hello: &'a Hello) -> Self {
        let builder = |purpose| Builder { purpose, build_dir: None, applied: None, built: HashMap::new() };
        Patcher {
            hello,
            patched: builder(Purpose::Patched),
            control: builder(Purpose::Control),
            broken: HashMap::new(),
        }
    }

    /// Puts the wekufe into the tree, for tests that read or compile the source themselves. kalku takes it out again.
    pub fn patch_tree(&mut self, schemata: &Schemata, site: &Site) -> Result<()> {
        // Open the build folder first, or its mirror would be copied from the patched tree.
        self.patched.open(self.hello, schemata)?;
        patch_file(&self.hello.tree, site)
    }

    /// The same test program as `like`, built from plain source with the site's wekufe, or with no wekufe.
    pub fn program(&mut self, schemata: &Schemata, site: Option<&Site>, like: &Program) -> Result<Program> {
        if self.has_kept(site, like) {
            return Ok(like.with_executable(self.kept(site, like)));
        }
        let key = (site.map_or(NO_SITE, |site| site.key), like.target.clone());
        if let Some(refused) = self.broken.get(&key) {
            return Err(refused.clone().into());
        }
        let builder = if site.is_none() && !self.can_keep(schemata) { &mut self.control } else { &mut self.patched };
        let built = builder.programs(self.hello, schemata, site, &like.target).inspect_err(|error| {
            self.broken.extend(error.downcast_ref::<Refused>().filter(|it| it.at_use).map(|it| (key, it.clone())));
        })?;
        if let Some(program) = built.iter().find(|program| program.id == like.id) {
            let style = if like.target == doctests::TARGET { &program.style } else { &like.style };
            return Ok(Program { style: style.clone(), isolation: like.isolation, ..program.clone() });
        }
        // Doc tests that shared an executable are compiled apart when one of them fails to compile.
        let broken = |it: &&Program| it.group == like.group && matches!(it.style, Style::Compiled { failure: Some(_) });
        built.iter().find(broken).cloned().with_context(|| format!("cargo did not build {} again", like.id))
    }

    fn kept(&self, site: Option<&Site>, program: &Program) -> PathBuf {
        self.hello.shared.join(KEPT).join(digest((site.map(|site| site.key), &program.id)))
    }

    fn can_keep(&self, schemata: &Schemata) -> bool {
        schemata.self_contained && fs::read_dir(self.hello.shared.join(KEPT)).map_or(0, Iterator::count) < MAX_KEPT
    }

    fn has_kept(&self, site: Option<&Site>, program: &Program) -> bool {
        self.kept(site, program).exists()
    }

    /// Saves a program's executable for all workers, since kalku repeats a kill and its control.
    pub fn keep(&self, schemata: &Schemata, site: Option<&Site>, program: &Program) -> Result<()> {
        let folder = self.hello.shared.join(KEPT);
        fs::create_dir_all(&folder)?;
        if self.can_keep(schemata) && program.executable.exists() && !self.has_kept(site, program) {
            let draft = folder.join(std::process::id().to_string());
            fs::copy(&program.executable, &draft)?;
            fs::rename(draft, self.kept(site, program))?;
        }
        Ok(())
    }
}

impl<'a> Builder<'a> {
    fn open(&mut self, hello: &'a Hello, schemata: &Schemata) -> Result<&BuildDir<'a>> {
        Ok(match &mut self.build_dir {
            Some(build_dir) => build_dir,
            none => none.insert(BuildDir::seeded(hello, self.purpose, &schemata.config)?),
        })
    }

    fn programs(
        &mut self,
        hello: &'a Hello,
        schemata: &Schemata,
        site: Option<&Site>,
        target: &str,
    ) -> Result<&[Program]> {
        let is_applied = self.applied.as_ref().map(|(site, _)| site.key) == site.map(|site| site.key);
        if !is_applied || !self.built.contains_key(target) {
            Reply::Compiling.send();
            if !is_applied {
                let mirror = self.open(hello, schemata)?.mirror.clone();
                self.apply(&mirror, site)?;
            }
            let programs = build(self.open(hello, schemata)?, schemata, site, target)?;
            self.built.insert(target.to_owned(), programs);
        }
        Ok(&self.built[target])
    }

    fn apply(&mut self, mirror: &Path, site: Option<&Site>) -> Result<()> {
        self.built.clear();
        if let Some((earlier, source)) = self.applied.take() {
            mirror::write(&mirror.join(earlier.file), &source)?;
        }
        if let Some(site) = site {
            let path = mirror.join(&site.file);
            let source = fs::read_to_string(&path)?;
            mirror::write(&path, &patch(site, &source))?;
            self.applied = Some((site.clone(), source));
        }
        Ok(())
    }
}

fn build(build_dir: &BuildDir, schemata: &Schemata, site: Option<&Site>, target: &str) -> Result<Vec<Program>> {
    let build = build_dir.build(&schemata.config, Goal::Target(target))?;
    if let Some(site) = site {
        let lint = build.diagnostics().find(|diagnostic| diagnostic.is_denied_by_default());
        let lint = lint.map(|lint| lint.rendered.clone().unwrap_or_default().replacen("warning", "error", 1));
        if let Some(message) = lint.or_else(|| build.blames_the_code().then(|| build.error_text())) {
            let is_macro = |file: &Path| schemata.macro_sources.contains(file);
            let roots = build.refused_crates().map(|root| root.canonicalize()).collect::<Result<Vec<_>, _>>()?;
            let macro_compiles = !roots.iter().any(|root| root.strip_prefix(&build_dir.mirror).is_ok_and(is_macro));
            let at_use = is_macro(Path::new(&site.file)) && macro_compiles && !roots.is_empty();
            return Err(Refused { message, at_use }.into());
        }
    }
    build.require_success()?;
    let mut programs = programs::launched(build_dir, &build)?;
    let (rustdocs, folder) = (doctests::rustdocs(&build), build_dir.root.join("doctests"));
    programs.extend(doctests::compile(
        build_dir,
        &schemata.config,
        &rustdocs,
        &folder,
        schemata.compiled_filters.as_deref(),
    )?);
    Ok(programs)
}
