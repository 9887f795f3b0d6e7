//! Learns what a test that runs cargo itself builds, and keeps it out of the user's build and install folders.
//!
//! Cargo would take a wekufe that was compiled in those for an up-to-date build of the user's own source.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

pub const FOLDER_VARIABLES: [&str; 3] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
/// How far below a target directory a profile's folder is looked for, as in `target/own/<triple>/debug`.
const MAX_DEPTH: usize = 3;

/// Whether a variable or a configuration file may tell cargo where to build. `files` are those of the tree.
///
/// Where nothing does, tests are left with cargo's default, which they may rely on for crates of their own making.
pub fn is_build_folder_chosen(tree: &Path, files: &BTreeSet<PathBuf>) -> bool {
    let inside = files.iter().filter(|file| file.ends_with(".cargo/config.toml") || file.ends_with(".cargo/config"));
    let configs = inside.map(|file| tree.join(file)).chain(super::configs_above(tree));
    FOLDER_VARIABLES.iter().any(|name| std::env::var_os(name).is_some())
        || configs.filter_map(|config| fs::read_to_string(config).ok()).any(|text| may_choose_folder(&text))
}

/// The keys can also be set through the `[env]` table, or in a file that this one includes.
fn may_choose_folder(config: &str) -> bool {
    let lines = config.lines().map(|line| line.trim_start().to_lowercase().replace('_', "-"));
    lines
        .filter(|line| !line.starts_with('#'))
        .any(|line| line.contains("target-dir") || line.contains("build-dir") || line.starts_with("include"))
}

/// Sends what a test builds to `target`, if given, and what it installs to the temporary folder.
/// kalku clears both after each cast, so that no cast finds an earlier wekufe's build.
pub fn redirect(test: &mut Command, target: Option<&Path>) -> Result<()> {
    if let Some(target) = target {
        test.envs(FOLDER_VARIABLES.map(|name| (name, target)));
    }
    let installed = std::env::temp_dir().join("cargo-install");
    let path = std::env::var_os("PATH").unwrap_or_default();
    test.env("PATH", std::env::join_paths([installed.join("bin")].into_iter().chain(std::env::split_paths(&path)))?);
    test.env("CARGO_INSTALL_ROOT", installed);
    Ok(())
}

/// The sources of what cargo has built below `folder` since the last call.
///
/// Cargo lists them in a dep-info file beside each product. This removes the file, and cargo writes it again even
/// when the product is up to date.
pub fn take_built_sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut sources, mut open) = (Vec::new(), vec![(folder.to_owned(), 0)]);
    while let Some((folder, depth)) = open.pop() {
        // trybuild is mostly used for the compiler's messages, and is too slow to run for every wekufe.
        if folder.is_symlink() || folder.ends_with("trybuild") {
            continue;
        }
        if !folder.join("deps").is_dir() || !folder.join("examples").is_dir() {
            open.extend(entries(&folder).filter(|it| depth < MAX_DEPTH && it.is_dir()).map(|it| (it, depth + 1)));
            continue;
        }
        let files = entries(&folder).chain(entries(&folder.join("examples")));
        for listing in files.filter(|file| file.extension().is_some_and(|it| it == "d") && file.is_file()) {
            let rule = String::from_utf8_lossy(&fs::read(&listing)?).replace("\\ ", "\0");
            let names = rule.split_whitespace().map(|name| PathBuf::from(name.replace('\0', " ")));
            sources.extend(names.filter(|name| name.is_absolute()).filter_map(|name| name.canonicalize().ok()));
            fs::remove_file(listing)?;
        }
    }
    Ok(sources)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::may_choose_folder;

    #[test]
    fn every_way_to_name_a_build_folder_is_noticed() {
        for config in [
            "[build]\ntarget-dir = \"/t\"",
            "build.build-dir = \"{cargo-cache-home}/b\"",
            "[env]\r\nCARGO_BUILD_TARGET_DIR = \"/t\"",
            "include = [\"more.toml\"]",
        ] {
            assert!(may_choose_folder(config), "{config}");
        }
        assert!(!may_choose_folder("[build]\n# target-dir = \"/t\"\ntarget = \"x86_64-unknown-linux-gnu\""));
    }
}
