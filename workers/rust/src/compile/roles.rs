//! Decides what a source file is to cargo: product code, a test, or code that kalku cannot measure.

use std::path::Path;

use anyhow::Result;

use super::crates::Crates;
use crate::cargo::dependencies;
use crate::sites::{modules, Cfg, Fix, Inclusion, Unmeasured};
use crate::workspace::{package_dir, Auxiliary, Target};

pub enum Role {
    Code { cfg: Cfg, runs_in_compiler: bool },
    Test,
    Vendored,
    Unmeasured { cfg: Cfg, why: Unmeasured },
}

pub fn role_of(crates: &mut Crates, file: &str) -> Result<Role> {
    let path = crates.build_dir.mirror.join(file);
    if package_dir(&path).is_some_and(dependencies::is_vendored) {
        return Ok(Role::Vendored);
    }
    let kind = match crates.workspace.certain_kind(&path) {
        Some(Auxiliary::Test) => return Ok(Role::Test),
        Some(kind) => kind,
        None => match crates.product_reading(&path)? {
            Some(compilation) => {
                let runs_in_compiler = crates.runs_in_compiler(&path)?;
                return Ok(Role::Code { cfg: crates.cfg(Some(compilation))?, runs_in_compiler });
            }
            None => return outside_the_build(crates, &path),
        },
    };
    Ok(by_kind(kind, crates.package_cfg(&path)?))
}

/// The role of a file that no library or program of this build holds.
fn outside_the_build(crates: &mut Crates, path: &Path) -> Result<Role> {
    let cfg = crates.package_cfg(path)?;
    let package = crates.workspace.owner(path);
    let mut targets: Vec<&Target> = package.iter().flat_map(|package| &package.targets).collect();
    targets.sort_by_key(|target| target.auxiliary());
    for target in targets {
        let Some(attributes) = modules::attributes_on_the_way(&target.src_path, path) else { continue };
        if let Some(kind) = target.auxiliary() {
            return Ok(by_kind(kind, cfg));
        }
        let why = match (cfg.inclusion(&attributes), lacking_features(target, &cfg)) {
            (Inclusion::Test, _) => return Ok(Role::Test),
            (Inclusion::LeftOut(why), lacking) => why.inside(lacking.as_ref()),
            (Inclusion::Built, Some(lacking)) => lacking,
            (Inclusion::Built, None) => {
                Unmeasured::not_built(format!("cargo test does not build {}", target.name), None)
            }
        };
        return Ok(Role::Unmeasured { cfg, why });
    }

    let detail = match package {
        Some(_) => "no crate includes this file with the present features and platform",
        None => "its crate is not a member of the workspace, and no member uses it",
    };
    Ok(match crates.workspace.likely_kind(path) {
        Some(kind) => by_kind(kind, cfg),
        None if crates.is_read_by_unit_tests(path)? => Role::Test,
        None => Role::Unmeasured { cfg, why: Unmeasured::not_built(detail, None) },
    })
}

fn by_kind(kind: Auxiliary, cfg: Cfg) -> Role {
    let reason = match kind {
        Auxiliary::Test => return Role::Test,
        Auxiliary::Example => "examples are not mutated",
        Auxiliary::BuildScript => "build scripts are not mutated",
    };
    Role::Unmeasured { cfg, why: Unmeasured::because(reason, None) }
}

fn lacking_features(target: &Target, cfg: &Cfg) -> Option<Unmeasured> {
    let lacking = target.required_features.iter().filter(|feature| !cfg.has_feature(feature));
    let fixes: Vec<Fix> = lacking.cloned().map(Fix::FeatureOn).collect();
    let detail = format!("{} has required-features that are off", target.name);
    (!fixes.is_empty()).then(|| Unmeasured::not_built(detail, Some(fixes)))
}
