//! Everything that calls cargo or reads what it leaves.

mod build_dir;
pub mod dependencies;
mod manifests;
pub mod messages;
pub mod mirror;
pub mod nested;
mod own_target;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

pub use build_dir::{BuildConfig, BuildDir, Goal, Purpose, OWN_VARIABLES};
pub use messages::Build;

pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The folder that a variable names, or else `usual` in the user's home.
pub fn home(variable: &str, usual: &str) -> PathBuf {
    let user = PathBuf::from(std::env::var_os("HOME").unwrap_or_default());
    std::env::var_os(variable).map_or(user.join(usual), PathBuf::from)
}

/// The places outside a tree where cargo looks for configuration when it runs inside it.
pub fn configs_above(tree: &Path) -> Vec<PathBuf> {
    let folders = tree.ancestors().skip(1).map(|dir| dir.join(".cargo")).chain([home("CARGO_HOME", ".cargo")]);
    folders.flat_map(|dir| ["config.toml", "config"].map(|name| dir.join(name))).collect()
}
