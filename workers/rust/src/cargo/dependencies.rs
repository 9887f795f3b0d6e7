//! Tracks the dependencies that can be edited without cargo noticing.
//!
//! Cargo judges a path dependency outside the mirror by modification times, and never checks a vendored one again.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{digest, home, Build};

/// The file, in a build folder, that says which such packages were compiled there.
pub const RECORD: &str = "dependencies.json";

#[derive(Default, Deserialize, Serialize)]
pub struct Editable {
    packages: BTreeSet<PathBuf>,
    stamp: String,
}

/// What kalku must watch outside the tree: single files or lists of names, and whole folders.
#[derive(Clone, Default)]
pub struct Outside {
    pub paths: Vec<PathBuf>,
    pub trees: Vec<PathBuf>,
}

pub fn is_vendored(package: &Path) -> bool {
    package.join(".cargo-checksum.json").exists()
}

pub fn is_downloaded(path: &Path) -> bool {
    ["registry", "git"].iter().any(|folder| path.starts_with(home("CARGO_HOME", ".cargo").join(folder)))
}

/// The folders of the editable packages that a build used.
pub fn used_by(build: &Build, mirror: &Path) -> BTreeSet<PathBuf> {
    let packages = build.lines.iter().filter_map(|line| line.manifest_path.as_ref()?.parent());
    let local = packages.filter(|dir| !is_downloaded(dir));
    local.filter_map(|dir| dir.canonicalize().ok()).filter(|dir| !dir.starts_with(mirror) || is_vendored(dir)).collect()
}

impl Editable {
    /// `None` means that the record is missing or damaged.
    pub fn read(root: &Path) -> Option<Editable> {
        serde_json::from_slice(&fs::read(root.join(RECORD)).ok()?).ok()
    }

    pub fn is_current(&self) -> bool {
        self.stamp == stamp(&self.packages)
    }

    /// Adds packages to the record of a build folder.
    pub fn record(root: &Path, used: &BTreeSet<PathBuf>) -> Result<()> {
        let mut known = Editable::read(root).unwrap_or_default();
        if known.stamp.is_empty() || !known.packages.is_superset(used) {
            known.packages.extend(used.iter().cloned());
            known.stamp = stamp(&known.packages);
            fs::write(root.join(RECORD), serde_json::to_vec(&known)?)?;
        }
        Ok(())
    }
}

impl Outside {
    /// Adds a package's sources, and the manifests above it from which it may inherit.
    pub fn add_package(&mut self, package: &Path) {
        self.paths.push(package.to_owned());
        self.paths.extend(package.ancestors().skip(1).map(|dir| dir.join("Cargo.toml")).filter(|it| it.exists()));
        for source in sources_in(package) {
            if source.is_dir() { &mut self.trees } else { &mut self.paths }.push(source);
        }
    }
}

/// What a folder holds, less build output and git's files.
fn sources_in(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|path| !path.ends_with(".git") && !path.join("CACHEDIR.TAG").exists()).collect()
}

/// Changes with any edit, since a file's change time cannot be set back.
fn stamp(packages: &BTreeSet<PathBuf>) -> String {
    let (mut open, mut files) = (Vec::from_iter(packages.iter().flat_map(|it| sources_in(it))), Vec::new());
    while let Some(path) = open.pop() {
        if path.is_dir() && !path.is_symlink() {
            open.extend(sources_in(&path));
        } else if let Ok(file) = fs::metadata(&path) {
            files.push((path, file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
        }
    }
    digest(files)
}
