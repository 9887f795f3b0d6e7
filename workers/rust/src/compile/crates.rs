//! Learns from the compiler which files are built, under which cfg, and which of them run inside the compiler.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure, Context, Result};

use crate::cargo::{mirror, BuildConfig, BuildDir};
use crate::process;
use crate::protocol::Reply;
use crate::shim::Invocation;
use crate::sites::{outline, Cfg};
use crate::workspace::{Toolchain, Workspace};

pub struct Crates<'a> {
    pub build_dir: BuildDir<'a>,
    pub config: BuildConfig,
    /// The compilations of the repository's crates that the files in scope can affect.
    pub units: Vec<Invocation>,
    workspace: Workspace,
    /// What a unit reads, by its place in `units` and whether `cfg(test)` is on.
    sources: HashMap<(usize, bool), HashSet<PathBuf>>,
    cfgs: HashMap<usize, Cfg>,
}

pub enum Role {
    Code { cfg: Cfg, runs_in_compiler: bool },
    Test,
    BuildScript,
    NotBuilt,
}

impl<'a> Crates<'a> {
    pub fn scan(build_dir: BuildDir<'a>, toolchain: Toolchain, files: &[String]) -> Result<Self> {
        let hello = build_dir.hello;
        let workspace = Workspace::read(&build_dir.mirror.join(&hello.project), &hello.scratch)?;
        let mut files: Vec<PathBuf> = files.iter().map(|file| build_dir.mirror.join(file)).collect();
        files.retain(|file| !workspace.is_test_code(file) && !workspace.is_build_script(file));
        let packages = workspace.affected(&files);
        let root = workspace.workspace_root.strip_prefix(&build_dir.mirror);
        let config = BuildConfig {
            selection: workspace.selection(&packages, &hello.settings)?,
            workspace: root.context("the workspace's Cargo.toml must be inside the repository")?.to_owned(),
            runtime: build_dir.runtime(&toolchain)?,
            seed: build_dir.root.clone(),
            toolchain,
        };

        let mut units = Vec::new();
        if !packages.is_empty() {
            Reply::Progress { message: "compiling dependencies" }.send();
            // Cargo does not call the compiler for what is up to date, and then nothing is recorded.
            let roots = packages.iter().flat_map(|package| package.roots());
            for file in roots.chain(files.iter().map(PathBuf::as_path)).filter(|file| file.exists()) {
                mirror::touch(file)?;
            }
            let build = build_dir.build_libraries(&config)?;
            build.require_success()?;
            units = build.invocations;
        }
        let host = &config.toolchain.host;
        if let Some(target) = units.iter().flat_map(|unit| unit.values("--target")).find(|target| target != host) {
            bail!("cargo is set to build for {target}, and kalku runs tests only on this machine; set CARGO_BUILD_TARGET={host}");
        }
        Ok(Crates { build_dir, config, units, workspace, sources: HashMap::new(), cfgs: HashMap::new() })
    }

    /// The lock file that cargo went by, which it made if the project has none.
    pub fn lock_file(&self) -> PathBuf {
        self.build_dir.mirror.join(&self.config.workspace).join("Cargo.lock")
    }

    /// Takes in edits inside functions, which change nothing that it found. Tells whether they were all such.
    pub fn still_holds(&mut self, edited: &[String], before: &Path) -> Result<bool> {
        let tree = &self.build_dir.hello.tree;
        for file in edited {
            let Role::Code { cfg, .. } = self.role(file)? else { return Ok(false) };
            if outline(before, file, &cfg)? != outline(tree, file, &cfg)? {
                return Ok(false);
            }
        }
        mirror::sync(tree, &self.build_dir.mirror)?;
        Ok(true)
    }

    pub fn role(&mut self, file: &str) -> Result<Role> {
        let path = self.build_dir.mirror.join(file);
        if self.workspace.is_build_script(&path) {
            return Ok(Role::BuildScript);
        }
        if self.workspace.is_test_code(&path) {
            return Ok(Role::Test);
        }
        let candidates = self.candidates(file);
        for &unit in &candidates {
            if self.reads(unit, false, &path)? {
                let name = self.units[unit].variable("CARGO_CRATE_NAME");
                let runs_in_compiler = self.run_in_compiler().contains(name);
                return Ok(Role::Code { cfg: self.cfg(unit)?, runs_in_compiler });
            }
        }
        for unit in candidates {
            if self.units[unit].args.iter().any(|arg| arg == "--test") && self.reads(unit, true, &path)? {
                return Ok(Role::Test);
            }
        }
        Ok(Role::NotBuilt)
    }

    /// The libraries and programs that may read the file, the likeliest first.
    fn candidates(&self, file: &str) -> Vec<usize> {
        let in_tree = self.build_dir.hello.tree.join(file);
        let is_product = |unit: &Invocation| {
            let root = unit.args.iter().find(|arg| arg.ends_with(".rs"));
            !unit.is_build_script() && root.is_some_and(|root| !self.workspace.is_test_code(&unit.dir.join(root)))
        };
        let mut units: Vec<usize> = (0..self.units.len()).filter(|&unit| is_product(&self.units[unit])).collect();
        units.sort_by_key(|&unit| {
            let unit = &self.units[unit];
            // A library that is built for a build script as well has no features of the tests' there.
            let features = std::cmp::Reverse(unit.values("--cfg").count());
            (!in_tree.starts_with(unit.variable("CARGO_MANIFEST_DIR")), !unit.is_library(), features)
        });
        units
    }

    /// The names of the crates that procedural macros and build scripts are made of.
    fn run_in_compiler(&self) -> HashSet<&str> {
        let is_macro = |unit: &Invocation| unit.values("--crate-type").any(|kind| kind == "proc-macro");
        let mut open: Vec<&Invocation> = self.units.iter().filter(|it| it.is_build_script() || is_macro(it)).collect();
        let mut stems: HashSet<String> = HashSet::new();
        let mut names = HashSet::new();
        while let Some(user) = open.pop() {
            names.insert(user.variable("CARGO_CRATE_NAME"));
            let used: Vec<&str> = user.values("--extern").collect();
            let is_used = |stem: &str| used.iter().any(|path| path.contains(&format!("/lib{stem}.")));
            open.extend(self.units.iter().filter(|unit| is_used(&unit.stem()) && stems.insert(unit.stem())));
        }
        names
    }

    fn reads(&mut self, index: usize, testing: bool, path: &Path) -> Result<bool> {
        if !self.sources.contains_key(&(index, testing)) {
            let unit = &self.units[index];
            let mut listing = unit.output().with_extension("d");
            if !unit.is_library() {
                listing = self.build_dir.hello.scratch.join("sources.d");
                self.ask(unit, testing, &format!("--emit=dep-info={}", listing.display()))?;
            }
            self.sources.insert((index, testing), sources_in(&listing, unit)?);
        }
        Ok(self.sources[&(index, testing)].contains(path))
    }

    pub fn cfg_of(&self, unit: &Invocation) -> Result<Cfg> {
        Ok(Cfg::new(&self.ask(unit, false, "--print=cfg")?))
    }

    fn cfg(&mut self, index: usize) -> Result<Cfg> {
        if !self.cfgs.contains_key(&index) {
            self.cfgs.insert(index, self.cfg_of(&self.units[index])?);
        }
        Ok(self.cfgs[&index].clone())
    }

    /// Runs a unit's command for an answer instead of its usual output.
    fn ask(&self, unit: &Invocation, testing: bool, question: &str) -> Result<String> {
        let dropped = ["--emit=", "--error-format=", "--json="];
        let args = unit.args.iter().filter(|arg| !dropped.iter().any(|option| arg.starts_with(option)));
        let mut rustc = unit.command();
        rustc.args(args.filter(|arg| testing || *arg != "--test")).arg(question);
        if !testing && !unit.is_library() && !unit.env.contains_key("CARGO_BIN_NAME") {
            // A library's unit tests, which without --test would be taken for a program.
            let is_macro = unit.values("--extern").any(|name| name == "proc_macro");
            rustc.arg(if is_macro { "--crate-type=proc-macro" } else { "--crate-type=lib" });
        }
        let rustc = process::run(&mut rustc, &self.build_dir.hello.scratch)?;
        ensure!(
            rustc.status.success(),
            "the project does not build; make `cargo test` compile:\n{}",
            process::last_lines(&rustc.stderr, 40)
        );
        Ok(rustc.stdout)
    }
}

/// The files that rustc read. After the rule for the output, each has an empty rule of its own.
pub fn sources_in(listing: &Path, unit: &Invocation) -> Result<HashSet<PathBuf>> {
    let listing = std::fs::read_to_string(listing)?;
    let names = listing.lines().filter_map(|line| line.strip_suffix(':'));
    Ok(names.filter_map(|name| unit.dir.join(name.replace("\\ ", " ")).canonicalize().ok()).collect())
}
