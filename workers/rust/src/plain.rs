//! Writes the scripts with which cargo itself builds the tree and runs its tests, for the request `plain`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;

use crate::cargo::{digest, mirror, nested, BuildDir};
use crate::compile::schemata::Schemata;
use crate::compile::{doctest_coverage, doctests};
use crate::protocol::{AskPlain, BaselineTest, Hello, Plain};
use crate::run::cast::BaselineTests;
use crate::run::program::{Style, NEXTEST_VARIABLES};

/// As in casts, a warning decides nothing.
const WRAPPER: &str = "#!/bin/sh\ncase \"$*\" in *--cap-lints*) exec \"$@\" ;; esac\nexec \"$@\" --cap-lints=warn\n";

pub struct PlainCommands {
    /// `cargo test` with its options.
    cargo: String,
    /// Lines of shell that get the tree ready for cargo.
    preamble: Vec<String>,
}

impl PlainCommands {
    pub fn new(hello: &Hello, schemata: &Schemata) -> Result<Self> {
        let config = &schemata.config;
        let wrapper = hello.scratch.join("cap-lints");
        fs::write(&wrapper, WRAPPER)?;
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755))?;
        let target = BuildDir::plain_target(hello, config)?;
        let options = [
            format!("--target-dir={}", target.display()),
            format!("--config=build.build-dir={}", serde_json::to_string(&target)?),
            format!("--config=build.rustc-workspace-wrapper={}", serde_json::to_string(&wrapper)?),
        ];
        let cargo = format!("cargo test --quiet {}", words(options.iter().chain(&config.selection)));

        // Cargo goes by modification times, and a file that kalku restores may get its old time back.
        let mut preamble =
            vec![format!("touch -c {}", words(schemata.keys.keys().map(|it| text(&hello.tree.join(it)))))];
        // The mirror has the lock file that cargo made, and manifests whose paths reach the repository's neighbours.
        let lock = config.workspace.join("Cargo.lock");
        let mut files = BTreeMap::from([(lock.clone(), fs::read_to_string(config.seed.join("tree").join(lock))?)]);
        let mut entries = BTreeSet::new();
        mirror::list(&hello.tree, Path::new(""), &mut entries)?;
        files.extend(
            entries.iter().filter_map(|it| Some((it.clone(), mirror::anchored_manifest(hello, &hello.tree, it)?))),
        );
        for (file, content) in files {
            let (from, to) = (hello.scratch.join(digest(&content)), words([text(&hello.tree.join(file))]));
            fs::write(&from, content)?;
            preamble.push(format!("cmp -s {0} {to} || {{ rm -f {to}; cp {0} {to}; }}", words([text(&from)])));
        }
        Ok(PlainCommands { cargo, preamble })
    }

    pub fn answer(&self, hello: &Hello, schemata: &Schemata, known: &BaselineTests, asked: &AskPlain) -> Result<Plain> {
        let offered = asked.offered.as_ref().and_then(|it| Path::new(&it.file).file_stem());
        let offered = offered.map(|name| words([format!("--test={}", name.to_string_lossy())]));
        let runs = offered.clone().map_or_else(|| selections(hello, schemata, known, asked), |target| vec![target]);
        let build = format!("{} --no-run {}", self.cargo, offered.unwrap_or_default());

        let installed = std::env::temp_dir().join("cargo-install");
        let mut env = vec![format!("CARGO_INSTALL_ROOT={}", installed.display()), "CARGO_INCREMENTAL=1".to_owned()];
        if let Some(target) = &schemata.config.nested_target {
            env.extend(nested::FOLDER_VARIABLES.map(|name| format!("{name}={}", hello.tree.join(target).display())));
        }
        if schemata.config.process_per_test {
            env.extend(NEXTEST_VARIABLES.map(|(name, value)| format!("{name}={value}")));
        }
        Ok(Plain {
            dir: hello.project.clone(),
            env,
            build: script(hello, self.preamble.iter().cloned().chain([build]))?,
            test: script(hello, runs.iter().map(|arguments| format!("{} {arguments}", self.cargo)))?,
        })
    }
}

/// The arguments of each `cargo test` that it takes to run the chosen tests.
fn selections(hello: &Hello, schemata: &Schemata, known: &BaselineTests, asked: &AskPlain) -> Vec<String> {
    let (only, skip) = (BTreeSet::from_iter(&asked.only), BTreeSet::from_iter(&asked.skip));
    let is_chosen = |test: &&BaselineTest| (only.is_empty() || only.contains(&test.id)) && !skip.contains(&test.id);
    let mut by_target: BTreeMap<&str, Vec<&BaselineTest>> = BTreeMap::new();
    for test in known.tests.values() {
        // Only a doc test that the baseline skipped has no program.
        let target = schemata.program(&test.program).map_or(doctests::TARGET, |program| &program.target);
        by_target.entry(target).or_default().push(test);
    }
    if by_target.is_empty() {
        return vec![String::new()];
    }
    let mut runs = Vec::new();
    for (target, tests) in by_target {
        let is_doc = target == doctests::TARGET;
        let name = |test: &BaselineTest| if is_doc { doctest_coverage::filter(&test.name) } else { test.name.clone() };
        let (chosen, others): (Vec<_>, Vec<_>) = tests.iter().copied().partition(is_chosen);
        let names: BTreeSet<String> = chosen.iter().map(|test| name(test)).collect();
        let takes_names =
            tests.iter().filter_map(|test| schemata.program(&test.program)).any(|it| it.style == Style::Harness);
        let test_args = if is_doc { String::new() } else { words(&hello.settings.test_args) };
        let start = format!("{} -- {test_args} {}", words([target]), if takes_names { "--exact" } else { "" });
        if chosen.is_empty() {
            continue;
        } else if takes_names && schemata.config.process_per_test {
            runs.extend(names.iter().map(|name| format!("{start} {}", words([name]))));
        } else if others.is_empty() || !takes_names && !is_doc {
            runs.push(format!("{} -- {test_args}", words([target])));
        } else {
            let skipped = others.iter().filter(|test| skip.contains(&test.id)).map(|it| format!("--skip={}", name(it)));
            runs.push(format!("{start} {}", words(skipped.chain(names.into_iter().filter(|_| !only.is_empty())))));
        }
    }
    runs
}

/// The command that runs the lines until one fails.
fn script(hello: &Hello, lines: impl Iterator<Item = String>) -> Result<Vec<String>> {
    let lines = Vec::from_iter(lines).join("\n");
    let path = hello.scratch.join(digest(&lines)).with_extension("sh");
    fs::write(&path, lines)?;
    Ok(vec!["sh".to_owned(), "-e".to_owned(), text(&path)])
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

/// The words, quoted for the shell.
fn words(all: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    Vec::from_iter(all.into_iter().map(|word| format!("'{}'", word.as_ref().replace('\'', r"'\''")))).join(" ")
}
