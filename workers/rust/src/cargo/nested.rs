//! Keeps a test that runs cargo itself from writing into the user's build and install folders.
//!
//! Cargo would take a wekufe that was compiled there for an up-to-date build of the user's own source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

const FOLDER_VARIABLES: [&str; 3] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

/// Whether a variable or a configuration file may tell cargo where to build. `files` are those of the tree.
///
/// Where nothing does, tests are left with cargo's default, which they may rely on for crates of their own making.
pub fn is_build_folder_chosen(tree: &Path, files: &BTreeSet<PathBuf>) -> bool {
    let inside = files.iter().filter(|file| file.ends_with(".cargo/config.toml") || file.ends_with(".cargo/config"));
    let configs = inside.map(|file| tree.join(file)).chain(super::configs_above(tree));
    FOLDER_VARIABLES.iter().any(|name| std::env::var_os(name).is_some())
        || configs.filter_map(|config| std::fs::read_to_string(config).ok()).any(|text| may_choose_folder(&text))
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
