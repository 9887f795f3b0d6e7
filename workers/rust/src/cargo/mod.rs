//! Runs cargo in a build folder: a mirror of the tree and a target directory, both kept in the cache.
//!
//! Rewritten sources exist only in mirrors. Tests run in the tree, which kalku restores.

pub mod messages;
pub mod mirror;

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{ensure, Result};
use serde::{Deserialize, Serialize};

use crate::process;
use crate::protocol::Hello;
use crate::shim::{self, Invocation, ShimConfig};
use crate::workspace::{self, Toolchain};
use messages::{Diagnostic, Line};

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
    /// The workspace's folder, from the root of the repository.
    pub workspace: PathBuf,
    pub runtime: PathBuf,
    /// The lead's build folder, where the dependencies were compiled.
    pub seed: PathBuf,
}

pub struct BuildDir<'a> {
    pub hello: &'a Hello,
    pub root: PathBuf,
    pub mirror: PathBuf,
}

/// What one call of cargo did.
pub struct Build {
    pub succeeded: bool,
    pub lines: Vec<Line>,
    pub invocations: Vec<Invocation>,
    stderr: String,
}

impl Build {
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.lines.iter().filter_map(|line| line.message.as_ref())
    }

    /// The compiler's first errors, or else cargo's own.
    pub fn error_text(&self) -> String {
        let errors = self.diagnostics().filter(|diagnostic| diagnostic.is_error());
        let errors: String = errors.filter_map(|error| error.rendered.as_deref()).take(3).collect();
        process::last_lines(if errors.is_empty() { &self.stderr } else { &errors }, 40)
    }

    /// Whether it failed for what the source says, and not for a full disk or the like.
    pub fn blames_the_code(&self) -> bool {
        self.diagnostics().any(Diagnostic::is_error) || self.stderr.contains("failed to run custom build command")
    }

    /// Blames a failure on the project.
    pub fn require_success(&self) -> Result<()> {
        ensure!(self.succeeded, "the project does not build; make `cargo test` compile:\n{}", self.error_text());
        Ok(())
    }
}

pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

impl<'a> BuildDir<'a> {
    /// Workshops are named after the worker's tree, which no other run can have at the same time.
    fn locate(hello: &'a Hello, name: &str) -> Result<Self> {
        let home = hello.cache.join("builds").join(digest((&hello.tree, &hello.project)));
        fs::create_dir_all(&home)?;
        mirror::touch(&home)?;
        let root = home.canonicalize()?.join(name);
        Ok(BuildDir { hello, mirror: root.join("tree"), root })
    }

    /// Opens the lead's build folder, and clears away those that no run has used for long.
    pub fn of_lead(hello: &'a Hello) -> Result<Self> {
        let build_dir = Self::locate(hello, "switched")?;
        for home in fs::read_dir(hello.cache.join("builds"))?.flatten() {
            let used = home.metadata().and_then(|metadata| metadata.modified());
            if used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > MAX_UNUSED)) {
                // Another run may be removing it too.
                let _ = mirror::remove(&home.path());
            }
        }
        mirror::sync(&hello.tree, &build_dir.mirror)?;
        Ok(build_dir)
    }

    /// Opens a further build folder, which starts from the dependencies that the lead compiled.
    pub fn seeded(hello: &'a Hello, name: &str, config: &BuildConfig) -> Result<Self> {
        let build_dir = Self::locate(hello, name)?;
        let lock_file = config.workspace.join("Cargo.lock");
        let lock = fs::read_to_string(config.seed.join("tree").join(&lock_file))?;
        let stamp = digest((&lock, &config.toolchain.version, &config.runtime));
        let stamp_file = build_dir.root.join("seeded");
        if fs::read_to_string(&stamp_file).unwrap_or_default() != stamp {
            mirror::remove(&build_dir.root)?;
            mirror::clone_target(&config.seed.join("target"), &build_dir.root.join("target"))?;
            fs::write(stamp_file, stamp)?;
        }
        mirror::sync(&hello.tree, &build_dir.mirror)?;
        mirror::write(&build_dir.mirror.join(lock_file), &lock)?;
        Ok(build_dir)
    }

    /// Compiles the switch, once for each toolchain, and returns its folder.
    pub fn runtime(&self, toolchain: &Toolchain) -> Result<PathBuf> {
        let dir = self.root.join(format!("runtime-{}", digest((RUNTIME, &toolchain.version))));
        if dir.join("lib__kalku.rlib").exists() {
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
        Ok(dir)
    }

    /// Builds the libraries, and records how every crate of the repository is compiled.
    pub fn build_libraries(&self, config: &BuildConfig) -> Result<Build> {
        self.cargo_test(config, &["--no-run".to_owned()], true)
    }

    /// Builds the tests that `targets` name, or all, and records how cargo would start them.
    pub fn build(&self, config: &BuildConfig, targets: &[String]) -> Result<Build> {
        self.cargo_test(config, targets, false)
    }

    fn cargo_test(&self, config: &BuildConfig, args: &[String], libraries_only: bool) -> Result<Build> {
        let records = self.hello.scratch.join("records");
        mirror::remove(&records)?;
        fs::create_dir(&records)?;
        let shim_config = ShimConfig {
            records: records.clone(),
            mirror: self.mirror.clone(),
            tree: self.hello.tree.clone(),
            runtime: config.runtime.clone(),
            libraries_only,
        };
        let me = std::env::current_exe()?;
        let runner = serde_json::to_string(&(&me, shim::LAUNCH))?;
        let profile = self.hello.settings.profile.as_deref().unwrap_or("test");
        let target = self.root.join("target");

        let mut cargo = Command::new("cargo");
        cargo.args(["test", "--message-format=json", "--color=never"]).args(&config.selection).args(args);
        cargo.arg(format!("--config=target.{}.runner={runner}", config.toolchain.host));
        cargo.arg(format!("--config=profile.{profile}.debug=false"));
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
