//! Builds one file with its wekufe behind the switch, and with its functions reporting their calls.
//! The build serves every survivor in that file.

use std::collections::HashMap;
use std::fs;

use anyhow::{ensure, Result};

use super::functions::{self, Detail, Function};
use crate::cargo::{mirror, BuildDir, Goal, Purpose};
use crate::compile::programs;
use crate::compile::rewrite::rewrite;
use crate::compile::schemata::Schemata;
use crate::protocol::{Hello, Reply, Site};
use crate::run::program::Program;
use crate::{process, shim, workspace};

const RUNTIME: &str = include_str!("../../runtime/calls.rs");
const MAX_BUILDS: usize = 3;

pub struct Recording<'a> {
    build_dir: BuildDir<'a>,
    pub file: String,
    pub source: String,
    pub functions: Vec<Function>,
    /// By their target. A target that cannot be built has none.
    built: HashMap<String, Vec<Program>>,
}

impl<'a> Recording<'a> {
    pub fn new(hello: &'a Hello, schemata: &Schemata, file: &str) -> Result<Self> {
        Reply::Compiling.send();
        let build_dir = BuildDir::seeded(hello, Purpose::Recording, &schemata.config)?;
        compile_runtime(&build_dir, schemata)?;
        let source = fs::read_to_string(hello.tree.join(file))?;
        let functions = functions::all_in(&source)?;
        Ok(Recording { build_dir, file: file.to_owned(), source, functions, built: HashMap::new() })
    }

    /// The same test program as `like`, if it can be built.
    pub fn program(&mut self, schemata: &Schemata, like: &Program) -> Result<Option<Program>> {
        if !self.built.contains_key(&like.target) {
            Reply::Compiling.send();
            let programs = self.build(schemata, &like.target)?;
            self.built.insert(like.target.clone(), programs);
        }
        Ok(self.built[&like.target].iter().find(|program| program.id == like.id).cloned())
    }

    fn build(&mut self, schemata: &Schemata, target: &str) -> Result<Vec<Program>> {
        for _ in 0..MAX_BUILDS {
            let mut sites: Vec<Site> = schemata.sites.iter().filter(|site| site.file == self.file).cloned().collect();
            let insertions = self.functions.iter().enumerate().flat_map(|(number, it)| it.insertions(number));
            let loops = schemata.loops.get(&self.file).map_or(&[][..], Vec::as_slice);
            let text = rewrite(&self.source, sites.iter_mut().collect(), loops, insertions.collect()).text;
            mirror::write(&self.build_dir.mirror.join(&self.file), &text)?;
            let build = self.build_dir.build(&schemata.config, Goal::Target(target))?;
            if build.succeeded {
                return programs::launched(&self.build_dir, &build);
            }

            // No rewrite adds a line, so the line of an error tells its function.
            let line = |text: &str, at: usize| text.bytes().take(at).filter(|&byte| byte == b'\n').count();
            let errors = build
                .diagnostics()
                .filter(|it| it.is_error())
                .inspect(|it| eprintln!("{}", it.rendered.as_deref().unwrap_or_default()));
            let own = errors.filter_map(|it| {
                it.places().into_iter().find(|span| std::path::Path::new(&self.file).ends_with(&span.file_name))
            });
            let lines: Vec<usize> = own.map(|span| line(&text, span.byte_start)).collect();
            if lines.is_empty() {
                break;
            }
            // The programs that were built before report other details.
            self.built.clear();
            for function in &mut self.functions {
                let own = line(&self.source, function.whole.start)..=line(&self.source, function.whole.end);
                if lines.iter().any(|line| own.contains(line)) {
                    function.detail =
                        if function.detail == Detail::ChangedArguments { Detail::Result } else { Detail::Nothing };
                }
            }
        }
        Ok(Vec::new())
    }
}

/// It goes beside the switch, where other workers may be linking with it.
fn compile_runtime(build_dir: &BuildDir, schemata: &Schemata) -> Result<()> {
    let (scratch, runtime) = (&build_dir.hello.scratch, &schemata.config.runtime);
    let (source, done) = (runtime.join("calls.rs"), scratch.join(crate::cargo::digest(runtime)));
    if done.exists() {
        return Ok(());
    }
    mirror::write(&source, RUNTIME)?;
    let draft = runtime.join(std::process::id().to_string());
    let mut rustc = workspace::rustc();
    rustc.args(["--edition=2021", "--crate-type=rlib", "--crate-name=__kalku_calls", "--cap-lints=allow", "--out-dir"]);
    rustc.arg(&draft).arg(source).current_dir(build_dir.mirror.join(&build_dir.hello.project));
    let rustc = process::run(&mut rustc, scratch)?;
    ensure!(
        rustc.status.success(),
        "cannot compile the recorder of calls:\n{}",
        process::last_lines(&rustc.stderr, 10)
    );
    fs::rename(draft.join(shim::CALLS_LIBRARY), runtime.join(shim::CALLS_LIBRARY))?;
    mirror::remove(&draft)?;
    Ok(fs::write(done, "")?)
}
