//! The worker as a wrapper of rustc, rustdoc and the test runner while cargo runs.
//!
//! That shows the worker the exact command lines and environments, with all of the project's
//! configuration applied, and lets it add compiler flags without rebuilding any dependency.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// The environment variable that carries the `ShimConfig`.
pub const CONFIG_VARIABLE: &str = "KALKU_RUST_SHIM";
/// The first argument when cargo calls the worker as its test runner.
pub const LAUNCH: &str = "--launch";
/// The compiled `runtime/calls.rs`. It need exist only when code names it.
pub const CALLS_LIBRARY: &str = "lib__kalku_calls.rlib";
/// What the compiler says, again and again, while a constant loops.
pub const SLOW_CONSTANT: &str = "constant evaluation is taking a long time";

#[derive(Deserialize, Serialize)]
pub struct ShimConfig {
    pub records: PathBuf,
    pub mirror: PathBuf,
    pub tree: PathBuf,
    /// The folder of the compiled switch.
    pub runtime: PathBuf,
    /// Record the project's executables instead of compiling them.
    pub libraries_only: bool,
    /// Stop at a slow constant even where the project allows it.
    pub quick_constants_only: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub enum Tool {
    Rustc,
    Rustdoc,
    Test,
}

/// A command that cargo gave.
#[derive(Clone, Deserialize, Serialize)]
pub struct Invocation {
    pub tool: Tool,
    pub program: String,
    pub args: Vec<String>,
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl Invocation {
    /// The values of an option that cargo writes as two arguments.
    pub fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        self.args.windows(2).filter(move |pair| pair[0] == option).map(|pair| pair[1].as_str())
    }

    pub fn variable(&self, name: &str) -> &str {
        self.env.get(name).map_or("", String::as_str)
    }

    /// The crate's name and cargo's hash, which this compilation's output files are named after.
    pub fn stem(&self) -> String {
        let extra = self.values("-C").find_map(|value| value.strip_prefix("extra-filename="));
        format!("{}{}", self.variable("CARGO_CRATE_NAME"), extra.unwrap_or_default())
    }

    /// The path of the executable that rustc makes. With the extension `d`, it is the path of the dep-info file.
    pub fn output(&self) -> PathBuf {
        Path::new(self.values("--out-dir").next().unwrap_or_default()).join(self.stem())
    }

    pub fn is_build_script(&self) -> bool {
        self.variable("CARGO_CRATE_NAME").starts_with("build_script_")
    }

    pub fn is_macro(&self) -> bool {
        self.values("--crate-type").any(|kind| kind == "proc-macro")
    }

    pub fn is_library(&self) -> bool {
        self.values("--crate-type").any(|kind| kind != "bin")
    }

    /// The same program, place and environment, with no arguments yet.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.dir).envs(&self.env);
        command
    }
}

pub fn run(mut args: Vec<String>) -> Result<()> {
    let shim_config = std::env::var(CONFIG_VARIABLE).context("this program is started by kalku, with no arguments")?;
    let shim_config: ShimConfig = serde_json::from_str(&shim_config)?;
    let (tool, program) = match args[0].as_str() {
        LAUNCH => (Tool::Test, args.drain(..2).nth(1).unwrap_or_default()),
        option if option.starts_with('-') => (Tool::Rustdoc, "rustdoc".to_owned()),
        _ => (Tool::Rustc, args.remove(0)),
    };
    let env = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    let invocation = Invocation { tool, program, args, dir: std::env::current_dir()?, env };
    match tool {
        Tool::Rustc => compile(&shim_config, invocation),
        Tool::Rustdoc | Tool::Test => record(&shim_config, invocation),
    }
}

/// The flags that let a crate call the switch, or link with one that does.
pub fn switch_flags(runtime: &Path) -> [String; 3] {
    let runtime = runtime.display();
    [
        format!("-Ldependency={runtime}"),
        format!("--extern=__kalku={runtime}/lib__kalku.rlib"),
        format!("--extern=__kalku_calls={runtime}/{CALLS_LIBRARY}"),
    ]
}

fn compile(shim_config: &ShimConfig, mut rustc: Invocation) -> Result<()> {
    // A build script that probes the compiler comes here too, but has no crate name in its environment.
    let is_crate = rustc.env.contains_key("CARGO_CRATE_NAME");
    let package = Path::new(rustc.variable("CARGO_MANIFEST_DIR")).strip_prefix(&shim_config.mirror).map(Path::to_owned);
    if is_crate {
        // A dependency needs the switch too when [patch] makes it use one of the project's crates.
        rustc.args.extend(switch_flags(&shim_config.runtime));
        // Set in the profile, this would make cargo refuse the crates from the project's own `target`.
        rustc.args.push("-Cdebuginfo=0".to_owned());
        if !rustc.args.iter().any(|arg| arg.contains("strip=")) {
            rustc.args.push("-Cstrip=debuginfo".to_owned());
        }
    }
    if let (true, Ok(package)) = (is_crate, package) {
        // A warning decides no verdict, and those that are errors by default still show.
        if !rustc.args.iter().any(|arg| arg.starts_with("--cap-lints")) {
            rustc.args.push("--cap-lints=warn".to_owned());
        }
        rustc.args.push("-Aunused".to_owned());
        // Tests that find their files through env!("CARGO_MANIFEST_DIR") must find those that kalku restores.
        let in_tree: PathBuf = shim_config.tree.join(package).components().collect();
        rustc.env.insert("CARGO_MANIFEST_DIR".to_owned(), in_tree.display().to_string());
        rustc.env.insert("CARGO_MANIFEST_PATH".to_owned(), in_tree.join("Cargo.toml").display().to_string());
        if shim_config.libraries_only {
            record(shim_config, rustc.clone())?;
            if !rustc.is_library() && !rustc.is_build_script() {
                // Without its output, cargo knows that the executable is still to be built.
                return crate::cargo::mirror::remove(&rustc.output());
            }
        }
        return compile_watching_constants(shim_config, &rustc);
    }
    Err(rustc.command().args(&rustc.args).exec()).with_context(|| format!("cannot start {}", rustc.program))
}

/// An ordinary build ends a looping constant with a lint. With lints capped it would loop for ever, so this ends it.
fn compile_watching_constants(shim_config: &ShimConfig, rustc: &Invocation) -> Result<()> {
    let child = rustc.command().args(&rustc.args).stderr(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot start {}", rustc.program))?;
    for line in BufReader::new(child.stderr.take().context("the compiler has no standard error")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned() + "\n";
        let is_denied = || line.contains("(long_running_const_eval)]` on by default");
        if line.contains(SLOW_CONSTANT) && (shim_config.quick_constants_only || is_denied()) {
            child.kill()?;
            let error = line.replacen(r#""level":"warning""#, r#""level":"error""#, 1);
            eprint!("{}", error.replacen(r#""rendered":"warning"#, r#""rendered":"error"#, 1));
            break;
        }
        std::io::stderr().write_all(line.as_bytes())?;
    }
    let status = child.wait()?;
    std::process::exit(status.code().with_context(|| format!("{} ended with {status}", rustc.program))?)
}

fn record(shim_config: &ShimConfig, mut invocation: Invocation) -> Result<()> {
    // This variable names cargo's jobserver, which will be gone when the record is used.
    invocation.env.remove("CARGO_MAKEFLAGS");
    // The names sort in the order of the calls, which is the order in which cargo runs tests.
    let place = std::fs::read_dir(&shim_config.records)?.count();
    let path = shim_config.records.join(format!("{place:06}-{}", std::process::id()));
    Ok(std::fs::write(path, serde_json::to_vec(&invocation)?)?)
}
