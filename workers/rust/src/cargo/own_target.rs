//! Starts a build folder from the downloaded crates that the project's own `target` has compiled.
//!
//! Cargo still decides whether each is up to date. Files are copied, since a link could be written through.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{dependencies, mirror};

/// A `target` that has piled up more than this is slower to copy than the crates are to compile.
const MAX_BYTES: u64 = 4 << 30;
/// Everything in these folders of a profile is named `NAME-HASH`, with one hash for each compilation.
const FOLDERS: [&str; 3] = [".fingerprint", "build", "deps"];

/// The folder of `target` in which a profile builds.
pub fn folder_of(profile: Option<&str>) -> &str {
    match profile {
        None | Some("test" | "dev") => "debug",
        Some("bench") => "release",
        Some(name) => name,
    }
}

/// Copies from one profile's folder to another that does not exist yet.
pub fn copy_downloaded(from: &Path, to: &Path) -> Result<()> {
    let files = downloaded_files(from)?;
    if files.iter().filter_map(|file| Some(from.join(file).metadata().ok()?.len())).sum::<u64>() > MAX_BYTES {
        return Ok(());
    }
    for file in files {
        let (from, to) = (from.join(&file), to.join(&file));
        if from.is_dir() {
            fs::create_dir_all(to)?;
        } else {
            fs::create_dir_all(to.parent().unwrap_or(&to))?;
            fs::copy(&from, &to)?;
            fs::File::open(to)?.set_modified(from.metadata()?.modified()?)?;
        }
    }
    Ok(())
}

/// A package counts as downloaded if all its compilations read from cargo's downloads. Any other may have been edited.
fn downloaded_files(profile: &Path) -> Result<Vec<PathBuf>> {
    let mut files = BTreeSet::new();
    for folder in FOLDERS {
        mirror::list(profile, Path::new(folder), &mut files)?;
    }
    let unit = |file: &Path| {
        let (name, rest) = file.iter().nth(1)?.to_str()?.rsplit_once('-')?;
        Some((name.to_owned(), rest.split('.').next()?.to_owned()))
    };
    let packages: BTreeMap<String, String> =
        files.iter().filter(|it| it.starts_with(FOLDERS[0])).filter_map(|it| unit(it)).map(|(a, b)| (b, a)).collect();
    let package = |file: &Path| packages.get(&unit(file)?.1);

    let mut downloaded: BTreeMap<&String, bool> = BTreeMap::new();
    let is_dep_info = |file: &&PathBuf| file.extension().is_some_and(|it| it == "d") && file.iter().count() <= 3;
    for listing in files.iter().filter(is_dep_info) {
        let text = fs::read_to_string(profile.join(listing))?;
        let root = text.lines().find_map(|line| line.strip_suffix(':')).unwrap_or_default().replace("\\ ", " ");
        if let Some(package) = package(listing) {
            *downloaded.entry(package).or_insert(true) &= dependencies::is_downloaded(Path::new(&root));
        }
    }
    let is_wanted = |file: &&PathBuf| package(file).is_some_and(|package| downloaded.get(package) == Some(&true));
    Ok(files.iter().filter(is_wanted).cloned().collect())
}
