//! Makes programs of the test executables that cargo would have started.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::cargo::{Build, BuildDir, OWN_VARIABLES};
use crate::run::program::{Isolation, Program, Style};
use crate::shim::{Invocation, Tool};

pub fn launched(build_dir: &BuildDir, build: &Build) -> Result<Vec<Program>> {
    let launches = build.invocations.iter().filter(|invocation| invocation.tool == Tool::Test);
    launches
        .map(|launch| {
            let executable = PathBuf::from(&launch.program);
            let artifact = build.lines.iter().find(|line| line.executable.as_ref() == Some(&executable));
            let target = artifact.and_then(|line| line.target.as_ref()).context("cargo ran a test it did not build")?;
            let kind = ["test", "bin", "example", "bench"].into_iter().find(|kind| target.is(&[kind]));
            let target = kind.map_or("--lib".to_owned(), |kind| format!("--{kind}={}", target.name));
            program(build_dir, launch, &launch.dir, target, executable, Style::Harness)
        })
        .collect()
}

/// A program that runs in `dir` of the mirror, with the variables that cargo gave to `invocation`.
pub fn program(
    build_dir: &BuildDir,
    invocation: &Invocation,
    dir: &Path,
    target: String,
    executable: PathBuf,
    style: Style,
) -> Result<Program> {
    let added = invocation.env.iter().filter(|&(name, value)| {
        !OWN_VARIABLES.contains(&name.as_str()) && std::env::var(name).ok().as_ref() != Some(value)
    });
    let group = format!("{} {target}", invocation.variable("CARGO_PKG_NAME"));
    Ok(Program {
        id: group.clone(),
        group,
        target,
        executable,
        style,
        isolation: Isolation::Shared,
        rebuild_ms: 0.0,
        sole_test: String::new(),
        sources: Vec::new(),
        dir: dir.strip_prefix(&build_dir.mirror)?.to_owned(),
        mirror: build_dir.mirror.display().to_string(),
        env: added.map(|(name, value)| (name.clone(), value.clone())).collect(),
    })
}
