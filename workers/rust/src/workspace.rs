//! The toolchain, the workspace's packages, and which of them a change can affect.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{bail, ensure, Context, Result};
use serde::{Deserialize, Serialize};

use crate::process;
use crate::protocol::Settings;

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

    /// The files that decide which toolchain cargo takes in `dir`, and how it calls that.
    pub fn deciding_files(dir: &Path, scratch: &Path) -> Result<Vec<PathBuf>> {
        let sysroot = process::run(rustc().arg("--print=sysroot").current_dir(dir), scratch)?.stdout;
        let user = PathBuf::from(std::env::var_os("HOME").unwrap_or_default());
        let home = |variable, usual| std::env::var_os(variable).map_or(user.join(usual), PathBuf::from);
        Ok(vec![
            Path::new(sysroot.trim_end()).join("bin/rustc"),
            home("RUSTUP_HOME", ".rustup").join("settings.toml"),
            home("CARGO_HOME", ".cargo").join("config.toml"),
        ])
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
}

#[derive(Deserialize)]
pub struct Package {
    name: String,
    manifest_path: PathBuf,
    dependencies: Vec<Dependency>,
    features: serde_json::Map<String, serde_json::Value>,
    targets: Vec<Target>,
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
    src_path: PathBuf,
    test: bool,
    doctest: bool,
}

impl Target {
    pub fn is(&self, kinds: &[&str]) -> bool {
        self.kind.iter().any(|kind| kinds.contains(&kind.as_str()))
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
    pub fn read(dir: &Path, scratch: &Path) -> Result<Workspace> {
        let mut cargo = Command::new("cargo");
        cargo.args(["metadata", "--format-version=1", "--no-deps", "--color=never"]).current_dir(dir);
        let cargo = process::run(&mut cargo, scratch)?;
        ensure!(
            cargo.status.success(),
            "cargo cannot read the project; make `cargo metadata` work, with every path dependency inside the repository:\n{}",
            process::last_lines(&cargo.stderr, 20)
        );
        Ok(serde_json::from_str(&cargo.stdout)?)
    }

    fn owner(&self, file: &Path) -> Option<&Package> {
        let dir = file.ancestors().find(|dir| dir.join("Cargo.toml").is_file())?;
        self.packages.iter().find(|package| package.dir() == dir)
    }

    fn is_root_of(&self, file: &Path, kinds: &[&str]) -> bool {
        let mut targets = self.packages.iter().flat_map(|package| &package.targets);
        targets.any(|target| target.src_path == file && target.is(kinds))
    }

    pub fn is_build_script(&self, file: &Path) -> bool {
        self.is_root_of(file, &["custom-build"])
    }

    /// Whether the file belongs to an integration test, a benchmark or an example.
    pub fn is_test_code(&self, file: &Path) -> bool {
        let in_folder = |package: &Package| {
            ["tests", "benches", "examples"].iter().any(|folder| file.starts_with(package.dir().join(folder)))
        };
        self.is_root_of(file, &["test", "bench", "example"]) || self.owner(file).is_some_and(in_folder)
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
        // A user with no tests, such as a fuzzing package, has no say and may be hard to build.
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
