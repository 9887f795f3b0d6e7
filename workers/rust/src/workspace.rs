//! The toolchain, the workspace's packages, and which of them a change can affect.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{bail, ensure, Context, Result};
use serde::{Deserialize, Serialize};

use crate::cargo::{configs_above, home, BuildDir};
use crate::process;
use crate::protocol::Settings;

/// The folders of a package in which cargo looks for targets that are not the product.
const AUXILIARY_FOLDERS: [(&str, Auxiliary); 3] =
    [("tests", Auxiliary::Test), ("benches", Auxiliary::Test), ("examples", Auxiliary::Example)];

#[derive(Clone, Deserialize, Serialize)]
pub struct Toolchain {
    pub version: String,
    pub host: String,
}

impl Toolchain {
    /// The toolchain that cargo would use in `dir`.
    pub fn find(dir: &Path, scratch: &Path) -> Result<Toolchain> {
        let rustc = process::run(rustc().arg("-vV").current_dir(dir), scratch)
            .context("rustc is not on PATH; install Rust from https://rustup.rs")?;
        let host = rustc.stdout.lines().find_map(|line| line.strip_prefix("host: "));
        let (Some(version), Some(host)) = (rustc.stdout.lines().next(), host) else {
            bail!(
                "the project's Rust toolchain does not start; install it with `rustup toolchain install`:\n{}",
                process::last_lines(&rustc.stderr, 10)
            );
        };
        Ok(Toolchain { version: version.to_owned(), host: host.to_owned() })
    }

    /// The files that decide which toolchain cargo takes in a build folder, and how it calls that.
    pub fn deciding_files(build_dir: &BuildDir) -> Result<Vec<PathBuf>> {
        let hello = build_dir.hello;
        let mut rustc = rustc();
        rustc.arg("--print=sysroot").current_dir(hello.tree.join(&hello.project));
        let sysroot = process::run(&mut rustc, &hello.scratch)?.stdout;
        let mut files = configs_above(&build_dir.mirror);
        files.push(Path::new(sysroot.trim_end()).join("bin/rustc"));
        files.push(home("RUSTUP_HOME", ".rustup").join("settings.toml"));
        Ok(files)
    }

    /// 95 for Rust 1.95.0.
    pub fn minor(&self) -> u32 {
        self.version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or_default()
    }
}

pub fn rustc() -> Command {
    Command::new(std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()))
}

#[derive(Deserialize)]
pub struct Workspace {
    packages: Vec<Package>,
    pub workspace_root: PathBuf,
    pub target_directory: PathBuf,
    /// Every source file in the mirror.
    #[serde(skip)]
    sources: Vec<PathBuf>,
    #[serde(skip)]
    included_folders: OnceCell<BTreeSet<&'static str>>,
}

/// A kind of target that is neither a library nor a program.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Auxiliary {
    BuildScript,
    Example,
    /// An integration test or a benchmark.
    Test,
}

/// The folder of the nearest manifest above a file.
pub fn package_dir(file: &Path) -> Option<&Path> {
    file.ancestors().find(|dir| dir.join("Cargo.toml").is_file())
}

/// The auxiliary folder of its package that a file lies in.
fn auxiliary_folder(file: &Path) -> Option<(&'static str, Auxiliary)> {
    let below = file.strip_prefix(package_dir(file)?).ok()?;
    AUXILIARY_FOLDERS.into_iter().find(|(name, _)| below.starts_with(name))
}

#[derive(Deserialize)]
pub struct Package {
    name: String,
    manifest_path: PathBuf,
    dependencies: Vec<Dependency>,
    features: serde_json::Map<String, serde_json::Value>,
    pub targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    rename: Option<String>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    kind: Vec<String>,
    pub src_path: PathBuf,
    #[serde(default, rename = "required-features")]
    pub required_features: Vec<String>,
    test: bool,
    doctest: bool,
}

impl Target {
    pub fn is(&self, kinds: &[&str]) -> bool {
        self.kind.iter().any(|kind| kinds.contains(&kind.as_str()))
    }

    /// `None` for a library or a program.
    pub fn auxiliary(&self) -> Option<Auxiliary> {
        match self.kind.first()?.as_str() {
            "custom-build" => Some(Auxiliary::BuildScript),
            "example" => Some(Auxiliary::Example),
            "test" | "bench" => Some(Auxiliary::Test),
            _ => None,
        }
    }
}

impl Package {
    fn dir(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }

    /// The first files of its library, programs and tests.
    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        self.targets.iter().filter(|target| !target.is(&["custom-build"])).map(|target| target.src_path.as_path())
    }

    fn offers(&self, feature: &str) -> bool {
        let Some((owner, _)) = feature.split_once('/') else { return self.features.contains_key(feature) };
        owner == self.name || self.dependencies.iter().any(|used| used.rename.as_ref().unwrap_or(&used.name) == owner)
    }
}

impl Workspace {
    /// `files` are those of the mirror.
    pub fn read(build_dir: &BuildDir, files: &BTreeSet<PathBuf>) -> Result<Workspace> {
        let (dir, scratch) = (build_dir.mirror.join(&build_dir.hello.project), &build_dir.hello.scratch);
        let mut cargo = Command::new("cargo");
        cargo.args(["metadata", "--format-version=1", "--no-deps", "--color=never"]).current_dir(dir);
        let cargo = process::run(&mut cargo, scratch)?;
        ensure!(
            cargo.status.success(),
            "cargo cannot read the project; make `cargo metadata` work:\n{}",
            process::last_lines(&cargo.stderr, 20)
        );
        let sources = files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "rs"));
        let sources = sources.map(|file| build_dir.mirror.join(file)).collect();
        Ok(Workspace { sources, ..serde_json::from_str(&cargo.stdout)? })
    }

    pub fn uses_nextest(&self, settings: &Settings) -> Result<bool> {
        match settings.runner.as_deref() {
            None => Ok(self.workspace_root.join(".config/nextest.toml").exists()),
            Some("nextest") => Ok(true),
            Some("cargo") => Ok(false),
            Some(other) => bail!("rust.runner is {other:?}; set it to \"cargo\" or \"nextest\""),
        }
    }

    pub fn owner(&self, file: &Path) -> Option<&Package> {
        let dir = package_dir(file)?;
        self.packages.iter().find(|package| package.dir() == dir)
    }

    fn targets(&self) -> impl Iterator<Item = &Target> {
        self.packages.iter().flat_map(|package| &package.targets)
    }

    /// What the crate that starts at `root` is, unless it is a library or a program.
    pub fn kind_of_root(&self, root: &Path) -> Option<Auxiliary> {
        self.targets().filter(|target| target.src_path == root).map(Target::auxiliary).min()?
    }

    /// What a file is by its place, if no library or program holds it.
    pub fn likely_kind(&self, file: &Path) -> Option<Auxiliary> {
        // A crate that is no member, in a member's tests folder, is a fixture.
        let outer = || auxiliary_folder(package_dir(file).filter(|_| self.owner(file).is_none())?.parent()?);
        self.kind_of_root(file).or_else(|| Some(auxiliary_folder(file).or_else(outer)?.1))
    }

    /// Like `likely_kind`, but only where it is plain without compiling that no library or program holds the file.
    pub fn certain_kind(&self, file: &Path) -> Option<Auxiliary> {
        let Some((name, _)) = auxiliary_folder(file) else {
            return self.kind_of_root(file).filter(|kind| *kind == Auxiliary::BuildScript);
        };
        let folder = package_dir(file)?.join(name);
        let has_product = self.targets().any(|it| it.auxiliary().is_none() && it.src_path.starts_with(&folder));
        self.likely_kind(file).filter(|_| !has_product && !self.included_folders().contains(name))
    }

    /// The auxiliary folders that other source names in a `#[path]` or an `include!`.
    fn included_folders(&self) -> &BTreeSet<&'static str> {
        self.included_folders.get_or_init(|| {
            let mut named = BTreeSet::new();
            for file in self.sources.iter().filter(|file| auxiliary_folder(file).is_none()) {
                let source = std::fs::read_to_string(file).unwrap_or_default();
                let starts = ["path =", "path=", "include!"].into_iter().flat_map(|word| source.match_indices(word));
                let operands: Vec<&str> = starts.filter_map(|(at, _)| source[at..].split([']', ';']).next()).collect();
                let is_named = |name: &&str| operands.iter().any(|operand| operand.contains(&format!("{name}/")));
                named.extend(AUXILIARY_FOLDERS.iter().map(|(name, _)| *name).filter(is_named));
            }
            named
        })
    }

    /// The members that hold the files or test one that does. Any member may use a file of no member.
    pub fn affected(&self, files: &[PathBuf]) -> Vec<&Package> {
        let owners: Option<Vec<&Package>> = files.iter().map(|file| self.owner(file)).collect();
        let mut affected = owners.unwrap_or_else(|| self.packages.iter().collect());
        affected.sort_by_key(|package| &package.name);
        affected.dedup_by_key(|package| &package.name);
        let (owners, mut next) = (affected.len(), 0);
        while let Some(&changed) = affected.get(next) {
            for package in &self.packages {
                let uses = package.dependencies.iter().any(|dependency| dependency.name == changed.name);
                if uses && !affected.iter().any(|known| known.name == package.name) {
                    affected.push(package);
                }
            }
            next += 1;
        }
        // Leave out a dependent with no tests, such as a fuzzing package. It can kill nothing, and may be hard to build.
        let users = affected.split_off(owners);
        affected.extend(users.into_iter().filter(|user| user.targets.iter().any(|it| it.test || it.doctest)));
        affected
    }

    /// The arguments that make `cargo test` take those packages, as the settings ask.
    pub fn selection(&self, packages: &[&Package], settings: &Settings) -> Result<Vec<String>> {
        // --package=NAME is ambiguous when a dependency uses a published version of the package.
        let others = self.packages.iter().filter(|member| !packages.iter().any(|package| package.name == member.name));
        let mut args = vec!["--workspace".to_owned()];
        args.extend(others.map(|package| format!("--exclude={}", package.name)));
        for feature in &settings.features {
            ensure!(
                self.packages.iter().any(|package| package.offers(feature)),
                "no package of this workspace has the feature {feature:?}; correct `features` under [rust] in .kalku.toml"
            );
            if packages.iter().any(|package| package.offers(feature)) {
                args.push(format!("--features={feature}"));
            }
        }
        args.extend(settings.all_features.then(|| "--all-features".to_owned()));
        args.extend(settings.no_default_features.then(|| "--no-default-features".to_owned()));
        args.extend(settings.profile.iter().map(|profile| format!("--profile={profile}")));
        Ok(args)
    }
}
