//! Runs cargo in a build folder: a mirror of the tree and a target directory, both kept in the cache.
//!
//! Rewritten sources exist only in mirrors. Tests run in the tree, which kalku restores.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{ensure, Result};
use serde::{Deserialize, Serialize};

use super::dependencies::{self, Editable};
use super::{digest, mirror, own_target, Build};
use crate::process;
use crate::protocol::Hello;
use crate::shim::{self, Invocation, ShimConfig};
use crate::workspace::{self, Toolchain};

const MAX_UNUSED: Duration = Duration::from_secs(14 * 24 * 60 * 60);
const RUNTIME: [(&str, &str); 2] =
    [("switch.rs", include_str!("../../runtime/switch.rs")), ("layout.rs", include_str!("../../runtime/layout.rs"))];

/// What the worker adds to cargo's environment, and tests must not inherit.
pub const OWN_VARIABLES: [&str; 6] = [
    shim::CONFIG_VARIABLE,
    "RUSTC_WRAPPER",
    "RUSTDOC",
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_INCREMENTAL",
];

/// How every build folder of a run builds. The lead decides it.
#[derive(Clone, Deserialize, Serialize)]
pub struct BuildConfig {
    pub toolchain: Toolchain,
    /// Cargo's arguments that choose packages, features and profile.
    pub selection: Vec<String>,
    /// Each test gets a process of its own, as under cargo-nextest.
    pub process_per_test: bool,
    /// The workspace's folder, from the root of the repository.
    pub workspace: PathBuf,
    pub runtime: PathBuf,
    /// The lead's build folder, where the dependencies were compiled.
    pub seed: PathBuf,
    /// Where a test that runs cargo is made to build, from the root of the repository.
    pub nested_target: Option<PathBuf>,
    /// The folders in which such a test may build, from the root of the repository.
    pub possible_targets: Vec<PathBuf>,
}

/// What a worker uses a build folder for.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// The lead's mutant schemata.
    Schemata,
    /// Another worker's own copy of the schemata.
    OwnSchemata,
    /// One wekufe at a time, patched into the source.
    Patched,
    /// The unchanged source, for the controls of those.
    Control,
    /// What cargo itself builds from the tree, for the request `plain`.
    Plain,
    /// One file whose functions record their calls, for the request `witness`.
    Recording,
}

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// The libraries, and a record of how every crate of the repository is compiled.
    Libraries,
    /// All tests, and a record of how cargo would start them.
    Tests,
    /// The same, but fail on any constant that takes long to evaluate, even where the project allows that.
    TestsWithQuickConstants,
    /// The tests that one argument of `cargo test` selects.
    Target(&'a str),
}

pub struct BuildDir<'a> {
    pub hello: &'a Hello,
    pub root: PathBuf,
    pub mirror: PathBuf,
    /// Its target directory is from an earlier run, and so may have been damaged since.
    is_reused: Cell<bool>,
}

impl<'a> BuildDir<'a> {
    /// Build folders are named after the worker's tree, which no other run can have at the same time.
    fn locate(hello: &'a Hello, purpose: Purpose) -> Result<Self> {
        let home = hello.cache.join("builds").join(digest((&hello.tree, &hello.project)));
        fs::create_dir_all(&home)?;
        mirror::touch(&home)?;
        let root = home.canonicalize()?.join(match purpose {
            Purpose::Schemata => "switched",
            Purpose::OwnSchemata => "switched-again",
            Purpose::Patched => "patched",
            Purpose::Control => "control",
            Purpose::Plain => "plain",
            Purpose::Recording => "recording",
        });
        Ok(BuildDir { hello, mirror: root.join("tree"), is_reused: Cell::new(root.join("target").exists()), root })
    }

    /// Empties the folders that this worker's tests know as `CARGO_TARGET_TMPDIR`.
    pub fn clear_temporary_files(hello: &Hello) -> Result<()> {
        for purpose in [Purpose::Schemata, Purpose::OwnSchemata, Purpose::Patched, Purpose::Control] {
            for entry in fs::read_dir(BuildDir::locate(hello, purpose)?.root.join("target/tmp")).into_iter().flatten() {
                mirror::remove(&entry?.path())?;
            }
        }
        Ok(())
    }

    /// Opens the lead's build folder, and clears away those that no run has used for long.
    /// Also returns the paths in the tree.
    pub fn of_lead(hello: &'a Hello) -> Result<(Self, BTreeSet<PathBuf>)> {
        let build_dir = Self::locate(hello, Purpose::Schemata)?;
        for home in fs::read_dir(hello.cache.join("builds"))?.flatten() {
            let used = home.metadata().and_then(|metadata| metadata.modified());
            if used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > MAX_UNUSED)) {
                // Another run may be removing it too.
                let _ = mirror::remove(&home.path());
            }
        }
        // Cargo ends each line of a lock file. One that it made here is not replaced by the tree's.
        let lock = build_dir.mirror.join(&hello.project).join("Cargo.lock");
        if fs::read_to_string(&lock).map_or(true, |text| !text.ends_with('\n') || text.contains('\0')) {
            mirror::remove(&lock)?;
        }
        let files = mirror::sync(hello, &build_dir.mirror)?;
        if !Editable::read(&build_dir.root).is_some_and(|dependencies| dependencies.is_current()) {
            mirror::remove(&build_dir.root.join("target"))?;
            mirror::remove(&build_dir.root.join(dependencies::RECORD))?;
            build_dir.is_reused.set(false);
        }
        Ok((build_dir, files))
    }

    /// Gives a new build folder the dependencies that `run.setup` or the user has compiled for this workspace.
    pub fn reuse_own_target(&self, workspace: &Path) -> Result<()> {
        let profile = Path::new("target").join(own_target::folder_of(self.hello.settings.profile.as_deref()));
        let candidates = [&self.hello.tree, &self.hello.origin].map(|root| root.join(workspace).join(&profile));
        let to = self.root.join(&profile);
        if let Some(from) = candidates.iter().find(|it| it.is_dir() && !to.exists()) {
            self.is_reused.set(true);
            // The user's cargo may be at work there. The crates are then compiled anew.
            own_target::copy_downloaded(from, &to).or_else(|_| mirror::remove(&to))?;
        }
        Ok(())
    }

    /// The lead's build folder as it stands, which another worker must only read.
    pub fn of_seed(hello: &'a Hello, config: &BuildConfig) -> Self {
        BuildDir { hello, mirror: config.seed.join("tree"), root: config.seed.clone(), is_reused: Cell::new(false) }
    }

    /// Opens a further build folder, which starts from the dependencies that the lead compiled.
    pub fn seeded(hello: &'a Hello, purpose: Purpose, config: &BuildConfig) -> Result<Self> {
        let build_dir = Self::locate(hello, purpose)?;
        let lock_file = config.workspace.join("Cargo.lock");
        let lock = fs::read_to_string(config.seed.join("tree").join(&lock_file))?;
        let editable = fs::read(config.seed.join(dependencies::RECORD))?;
        let stamp = digest((&lock, editable, &config.toolchain.version, &config.runtime));
        let stamp_file = build_dir.root.join("seeded");
        if fs::read_to_string(&stamp_file).unwrap_or_default() != stamp {
            mirror::remove(&stamp_file)?;
            mirror::remove(&build_dir.root)?;
            build_dir.is_reused.set(false);
            mirror::clone_target(&config.seed.join("target"), &build_dir.root.join("target"))?;
            fs::write(stamp_file, stamp)?;
        }
        mirror::sync(hello, &build_dir.mirror)?;
        mirror::write(&build_dir.mirror.join(lock_file), &lock)?;
        Ok(build_dir)
    }

    /// A target directory that holds the lead's compiled dependencies, and nothing that was built from the tree itself.
    pub fn plain_target(hello: &Hello, config: &BuildConfig) -> Result<PathBuf> {
        let target = BuildDir::locate(hello, Purpose::Plain)?.root.join("target");
        mirror::remove(&target)?;
        mirror::clone_target(&config.seed.join("target"), &target)?;
        Ok(target)
    }

    /// Compiles the switch, once for each toolchain, and returns its folder.
    pub fn runtime(&self, toolchain: &Toolchain) -> Result<PathBuf> {
        let dir = self.root.join(format!("runtime-{}", digest((RUNTIME, &toolchain.version))));
        let (library, checksum) = (dir.join("lib__kalku.rlib"), dir.join("checksum"));
        if fs::read(&library).is_ok_and(|bytes| fs::read_to_string(&checksum).is_ok_and(|sum| sum == digest(bytes))) {
            return Ok(dir);
        }
        fs::create_dir_all(&dir)?;
        for (name, source) in RUNTIME {
            fs::write(dir.join(name), source)?;
        }
        let mut rustc = workspace::rustc();
        rustc.args(["--edition=2021", "--crate-type=rlib", "--crate-name=__kalku", "-O", "--out-dir"]).arg(&dir);
        rustc.arg(dir.join("switch.rs")).current_dir(self.mirror.join(&self.hello.project));
        let rustc = process::run(&mut rustc, &self.hello.scratch)?;
        ensure!(
            rustc.status.success(),
            "kalku needs Rust 1.77 or newer, and the project uses {}:\n{}",
            toolchain.version,
            process::last_lines(&rustc.stderr, 10)
        );
        fs::write(checksum, digest(fs::read(library)?))?;
        Ok(dir)
    }

    /// Builds, and if that fails for a damaged file of an earlier run, builds once more without those files.
    pub fn build(&self, config: &BuildConfig, goal: Goal) -> Result<Build> {
        let (build, target) = (self.cargo_test(config, goal)?, self.root.join("target"));
        if !build.suggests_damage_in(&target) || !self.is_reused.replace(false) {
            return Ok(build);
        }
        mirror::remove(&target)?;
        if self.root != config.seed {
            mirror::clone_target(&config.seed.join("target"), &target)?;
            mirror::touch_all(&self.mirror)?;
        }
        self.cargo_test(config, goal)
    }

    fn cargo_test(&self, config: &BuildConfig, goal: Goal) -> Result<Build> {
        let records = self.hello.scratch.join("records");
        mirror::remove(&records)?;
        fs::create_dir(&records)?;
        let shim_config = ShimConfig {
            records: records.clone(),
            mirror: self.mirror.clone(),
            tree: self.hello.tree.clone(),
            runtime: config.runtime.clone(),
            libraries_only: matches!(goal, Goal::Libraries),
            quick_constants_only: matches!(goal, Goal::TestsWithQuickConstants),
        };
        let me = std::env::current_exe()?;
        let runner = serde_json::to_string(&(&me, shim::LAUNCH))?;
        let target = self.root.join("target");

        let mut cargo = Command::new("cargo");
        cargo.args(["test", "--message-format=json", "--color=never"]).args(&config.selection);
        cargo.args(match goal {
            Goal::Libraries => Some("--no-run"),
            Goal::Target(target) => Some(target),
            Goal::Tests | Goal::TestsWithQuickConstants => None,
        });
        cargo.arg(format!("--config=target.{}.runner={runner}", config.toolchain.host));
        cargo
            .env(shim::CONFIG_VARIABLE, serde_json::to_string(&shim_config)?)
            .env("RUSTC_WRAPPER", &me)
            .env("RUSTDOC", &me);
        cargo.env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target).env("CARGO_INCREMENTAL", "1");
        let cargo = process::run(cargo.current_dir(self.mirror.join(&self.hello.project)), &self.hello.scratch)?;
        ensure!(cargo.status.code().is_some(), "cargo was ended by {}", cargo.status);

        Ok(Build {
            succeeded: cargo.status.success(),
            // Procedural macros may print lines of their own.
            lines: cargo.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
            invocations: read_records(&records)?,
            stderr: cargo.stderr,
        })
    }
}

fn read_records(records: &Path) -> Result<Vec<Invocation>> {
    let mut paths = fs::read_dir(records)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().map(|path| Ok(serde_json::from_slice(&fs::read(path)?)?)).collect()
}
