//! Builds of their own, for wekufe that the switched build cannot hold. A test target is compiled only when a cast gets to it.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::switched::Plan;
use super::{doctests, programs};
use crate::cargo::{digest, mirror, BuildDir};
use crate::protocol::{Hello, Reply, Site};
use crate::run::program::{Program, Style};

/// How many executables are kept for controls and repeated casts.
const MAX_KEPT: usize = 200;
/// Their folder, in the one that workers share.
pub const KEPT: &str = "kept";

/// The error of a wekufe that the compiler refuses.
#[derive(Debug)]
pub struct Refused(pub String);

impl std::fmt::Display for Refused {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

pub struct Patcher<'a> {
    hello: &'a Hello,
    build_dir: Option<BuildDir<'a>>,
    /// The site whose wekufe is in the mirror, and its file without it.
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

fn open<'a, 'b>(slot: &'b mut Option<BuildDir<'a>>, hello: &'a Hello, plan: &Plan) -> Result<&'b BuildDir<'a>> {
    Ok(match slot {
        Some(build_dir) => build_dir,
        none => none.insert(BuildDir::seeded(hello, "patched", &plan.config)?),
    })
}

impl<'a> Patcher<'a> {
    pub fn new(hello: &'a Hello) -> Self {
        Patcher { hello, build_dir: None, applied: None, built: HashMap::new() }
    }

    /// Puts the wekufe into the tree, for tests that read or compile the source themselves. kalku takes it out again.
    pub fn patch_tree(&mut self, plan: &Plan, site: &Site) -> Result<()> {
        // The mirror is copied from the tree, so it comes first.
        open(&mut self.build_dir, self.hello, plan)?;
        let path = self.hello.tree.join(&site.file);
        mirror::write(&path, &patch(site, &fs::read_to_string(&path)?))
    }

    /// The counterpart of a program of the switched build, with the site's wekufe or with none.
    pub fn program(&mut self, plan: &Plan, site: Option<&Site>, like: &Program) -> Result<Program> {
        if self.has_kept(site, like) {
            return Ok(like.with_executable(self.kept(site, like)));
        }
        if self.applied.as_ref().map(|(site, _)| site.key) != site.map(|site| site.key) {
            self.built.clear();
        }
        if !self.built.contains_key(&like.target) {
            Reply::Compiling.send();
            let programs = self.build(plan, site, &like.target)?;
            self.built.insert(like.target.clone(), programs);
        }
        let built = &self.built[&like.target];
        if let Some(program) = built.iter().find(|program| program.id == like.id) {
            let style = if like.target == doctests::TARGET { &program.style } else { &like.style };
            return Ok(Program { style: style.clone(), pure: like.pure, ..program.clone() });
        }
        // Doc tests that shared an executable are compiled apart when one of them fails to compile.
        let broken = |it: &&Program| it.group == like.group && matches!(it.style, Style::Compiled { failure: Some(_) });
        built.iter().find(broken).cloned().with_context(|| format!("cargo did not build {} again", like.id))
    }

    fn build(&mut self, plan: &Plan, site: Option<&Site>, target: &str) -> Result<Vec<Program>> {
        let build_dir = open(&mut self.build_dir, self.hello, plan)?;
        if self.applied.as_ref().map(|(site, _)| site.key) != site.map(|site| site.key) {
            if let Some((earlier, source)) = self.applied.take() {
                mirror::write(&build_dir.mirror.join(earlier.file), &source)?;
            }
            if let Some(site) = site {
                let path = build_dir.mirror.join(&site.file);
                let source = fs::read_to_string(&path)?;
                mirror::write(&path, &patch(site, &source))?;
                self.applied = Some((site.clone(), source));
            }
        }

        let build = build_dir.build(&plan.config, &[target.to_owned()])?;
        if site.is_some() {
            if let Some(lint) = build.diagnostics().find(|diagnostic| diagnostic.is_denied_by_default()) {
                return Err(Refused(lint.rendered.clone().unwrap_or_default().replacen("warning", "error", 1)).into());
            }
            if build.blames_the_code() {
                return Err(Refused(build.error_text()).into());
            }
        }
        build.require_success()?;
        let mut programs = programs::launched(build_dir, &build)?;
        programs.extend(doctests::compile(build_dir, &plan.config, &build, plan.doc_filters.as_deref())?);
        Ok(programs)
    }

    fn kept(&self, site: Option<&Site>, program: &Program) -> PathBuf {
        self.hello.shared.join(KEPT).join(digest((site.map(|site| site.key), &program.id)))
    }

    pub fn has_kept(&self, site: Option<&Site>, program: &Program) -> bool {
        self.kept(site, program).exists()
    }

    /// Saves a program's executable for all workers, since kalku repeats a kill and its control.
    pub fn keep(&self, plan: &Plan, site: Option<&Site>, program: &Program) -> Result<()> {
        let folder = self.hello.shared.join(KEPT);
        fs::create_dir_all(&folder)?;
        let worth_keeping = plan.self_contained && program.executable.exists() && !self.has_kept(site, program);
        if worth_keeping && fs::read_dir(&folder)?.count() < MAX_KEPT {
            let draft = folder.join(std::process::id().to_string());
            fs::copy(&program.executable, &draft)?;
            fs::rename(draft, self.kept(site, program))?;
        }
        Ok(())
    }
}
