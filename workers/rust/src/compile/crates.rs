//! Learns from the compiler which files are built, under which cfg, and which of them run inside the compiler.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure, Context, Result};

use crate::cargo::dependencies::{self, Editable, Outside};
use crate::cargo::messages::DOES_NOT_BUILD;
use crate::cargo::{mirror, nested, BuildConfig, BuildDir, Goal};
use crate::process;
use crate::protocol::{Hello, Reply};
use crate::shim::Invocation;
use crate::sites::Cfg;
use crate::workspace::{self, package_dir, Toolchain, Workspace};

pub struct Crates<'a> {
    pub build_dir: BuildDir<'a>,
    pub config: BuildConfig,
    /// The compilations of the repository's crates that the files in scope can affect.
    pub compilations: Vec<Invocation>,
    pub workspace: Workspace,
    pub outside: Outside,
    /// The files that a compilation reads, by its index and by whether `cfg(test)` is on.
    sources: HashMap<(usize, bool), HashSet<PathBuf>>,
    /// The options of each compilation, by its index. The key `None` stands for a crate with no features.
    cfgs: HashMap<Option<usize>, Cfg>,
}

impl<'a> Crates<'a> {
    /// Builds the dependencies and libraries that the files in scope can affect.
    pub fn scan(hello: &'a Hello, files: &[String]) -> Result<Self> {
        let toolchain = Toolchain::find(&hello.tree.join(&hello.project), &hello.scratch)?;
        let (build_dir, all_files) = BuildDir::of_lead(hello)?;
        let workspace = Workspace::read(&build_dir, &all_files)?;
        let mut files: Vec<PathBuf> = files.iter().map(|file| build_dir.mirror.join(file)).collect();
        files.retain(|file| {
            workspace.certain_kind(file).is_none() && !package_dir(file).is_some_and(dependencies::is_vendored)
        });
        let packages = workspace.affected(&files);
        let root = workspace.workspace_root.strip_prefix(&build_dir.mirror);
        let root = root.context("the workspace's Cargo.toml must be inside the repository")?;
        let in_tree = workspace.target_directory.strip_prefix(&build_dir.mirror).ok();
        let in_tree = in_tree.filter(|target| !target.iter().any(|part| part == ".."));
        let nested_target = in_tree.map_or(root.join("target"), Path::to_owned);
        let manifests = all_files.iter().filter(|file| file.ends_with("Cargo.toml"));
        let mut possible_targets: BTreeSet<PathBuf> = manifests.map(|it| it.with_file_name("target")).collect();
        possible_targets.insert(nested_target.clone());
        let config = BuildConfig {
            possible_targets: Vec::from_iter(possible_targets),
            selection: workspace.selection(&packages, &hello.settings)?,
            process_per_test: workspace.uses_nextest(&hello.settings)?,
            workspace: root.to_owned(),
            runtime: build_dir.runtime(&toolchain)?,
            seed: build_dir.root.clone(),
            nested_target: nested::is_build_folder_chosen(&hello.tree, &all_files).then_some(nested_target),
            toolchain,
        };

        let mut outside = Outside { paths: Toolchain::deciding_files(&build_dir)?, trees: Vec::new() };
        // Cargo makes a lock file there if the project has none.
        outside.paths.push(workspace.workspace_root.join("Cargo.lock"));
        let mut compilations = Vec::new();
        if !packages.is_empty() {
            Reply::Progress { message: "compiling dependencies" }.send();
            // Cargo does not call the compiler for what is up to date, and then nothing is recorded.
            let roots = packages.iter().flat_map(|package| package.roots());
            let real = roots.chain(files.iter().map(PathBuf::as_path)).filter_map(|file| file.canonicalize().ok());
            for file in real.filter(|file| file.starts_with(&build_dir.mirror)) {
                mirror::touch(&file)?;
            }
            build_dir.reuse_own_target(&config.workspace)?;
            let build = build_dir.build(&config, Goal::Libraries)?;
            let editable = dependencies::used_by(&build, &build_dir.mirror);
            Editable::record(&build_dir.root, &editable)?;
            editable.iter().filter(|it| !it.starts_with(&build_dir.mirror)).for_each(|it| outside.add_package(it));
            build.require_success()?;
            compilations = build.invocations;
        }
        let host = &config.toolchain.host;
        if let Some(target) =
            compilations.iter().flat_map(|compilation| compilation.values("--target")).find(|target| target != host)
        {
            bail!("cargo is set to build for {target}, and kalku runs tests only on this machine; set CARGO_BUILD_TARGET={host}");
        }
        for library in compilations.iter().filter(|compilation| compilation.is_library()) {
            let read = sources_in(&library.output().with_extension("d"), library)?;
            outside.paths.extend(read.into_iter().filter(|file| !file.starts_with(&build_dir.root)));
        }
        outside.paths.sort();
        outside.paths.dedup();
        Ok(Crates {
            build_dir,
            config,
            compilations,
            workspace,
            outside,
            sources: HashMap::new(),
            cfgs: HashMap::new(),
        })
    }

    /// The index of the compilation of a library or program that holds the file.
    pub fn product_reading(&mut self, path: &Path) -> Result<Option<usize>> {
        self.first_reading(self.products(path), false, path)
    }

    pub fn is_read_by_unit_tests(&mut self, path: &Path) -> Result<bool> {
        let mut compilations = self.products(path);
        compilations.retain(|&compilation| self.compilations[compilation].args.iter().any(|arg| arg == "--test"));
        Ok(self.first_reading(compilations, true, path)?.is_some())
    }

    /// Whether the file is part of a procedural macro or a build script, or of a crate that one of them uses.
    pub fn runs_in_compiler(&mut self, path: &Path) -> Result<bool> {
        let hosts = self.with_libraries(|it| it.is_build_script() || it.is_macro());
        Ok(self.first_reading(hosts, false, path)?.is_some())
    }

    /// The files of the procedural macros and of the crates that they use, from the root of the repository.
    pub fn macro_sources(&self) -> Result<BTreeSet<PathBuf>> {
        let mut sources = BTreeSet::new();
        for compilation in self.with_libraries(Invocation::is_macro).into_iter().map(|it| &self.compilations[it]) {
            let read = sources_in(&compilation.output().with_extension("d"), compilation)?;
            sources
                .extend(read.iter().filter_map(|it| it.strip_prefix(&self.build_dir.mirror).ok()).map(Path::to_owned));
        }
        Ok(sources)
    }

    /// The files in `tests` folders that a built test program is made of, with the libraries that it uses.
    pub fn test_sources(&self, program: &Invocation) -> Result<Vec<String>> {
        let mut sources = BTreeSet::new();
        // A test may also start the workspace's programs.
        let is_used =
            |it: &Invocation| it.stem() == program.stem() || it.values("--crate-type").any(|kind| kind == "bin");
        for compilation in self.with_libraries(is_used).into_iter().map(|it| &self.compilations[it]) {
            for file in sources_in(&compilation.output().with_extension("d"), compilation).unwrap_or_default() {
                let Ok(inside) = file.strip_prefix(&self.build_dir.mirror) else { continue };
                // A test that names a Rust file may read it when it runs, as with trybuild.
                if std::fs::read_to_string(&file).is_ok_and(|text| names_rust_file(&text)) {
                    return Ok(Vec::new());
                }
                if inside.iter().any(|part| part == "tests") && inside.extension().is_some_and(|it| it == "rs") {
                    sources.insert(inside.display().to_string());
                }
            }
        }
        // An empty list would stand for all test files, and this folder has none.
        Ok(if sources.is_empty() { vec!["src/".to_owned()] } else { Vec::from_iter(sources) })
    }

    /// The indexes of the chosen compilations, and of the libraries that they use.
    fn with_libraries(&self, is_chosen: impl Fn(&Invocation) -> bool) -> Vec<usize> {
        let all = self.compilations.iter().enumerate();
        let mut hosts: Vec<usize> = all.clone().filter(|(_, it)| is_chosen(it)).map(|(index, _)| index).collect();
        let mut next = 0;
        while let Some(&user) = hosts.get(next) {
            for (index, compilation) in all.clone() {
                let library = format!("/lib{}.", compilation.stem());
                if self.compilations[user].values("--extern").any(|it| it.contains(&library)) && !hosts.contains(&index)
                {
                    hosts.push(index);
                }
            }
            next += 1;
        }
        hosts
    }

    /// The libraries and programs that may read the file, the likeliest first.
    fn products(&self, path: &Path) -> Vec<usize> {
        let is_product = |compilation: &Invocation| {
            let root = compilation.args.iter().find(|arg| arg.ends_with(".rs"));
            !compilation.is_build_script()
                && root.is_some_and(|it| self.workspace.kind_of_root(&compilation.dir.join(it)).is_none())
        };
        let mut compilations: Vec<usize> =
            (0..self.compilations.len()).filter(|&compilation| is_product(&self.compilations[compilation])).collect();
        let package = self.package_in_tree(path);
        compilations.sort_by_key(|&compilation| {
            let compilation = &self.compilations[compilation];
            // A library may also be built for a build script, with fewer features. Prefer the tests' build of it.
            let features = std::cmp::Reverse(compilation.values("--cfg").count());
            (package != Path::new(compilation.variable("CARGO_MANIFEST_DIR")), !compilation.is_library(), features)
        });
        compilations
    }

    /// The folder of a file's package, as `CARGO_MANIFEST_DIR` gives it.
    fn package_in_tree(&self, path: &Path) -> PathBuf {
        let package = package_dir(path).and_then(|dir| dir.strip_prefix(&self.build_dir.mirror).ok());
        package.map(|package| self.build_dir.hello.tree.join(package)).unwrap_or_default()
    }

    fn first_reading(&mut self, compilations: Vec<usize>, testing: bool, path: &Path) -> Result<Option<usize>> {
        for compilation in compilations {
            if self.reads(compilation, testing, path)? {
                return Ok(Some(compilation));
            }
        }
        Ok(None)
    }

    fn reads(&mut self, index: usize, testing: bool, path: &Path) -> Result<bool> {
        if !self.sources.contains_key(&(index, testing)) {
            let compilation = &self.compilations[index];
            let mut listing = compilation.output().with_extension("d");
            if !compilation.is_library() && !compilation.is_build_script() {
                listing = self.build_dir.hello.scratch.join("sources.d");
                self.query_rustc(compilation, testing, &format!("--emit=dep-info={}", listing.display()))?;
            }
            self.sources.insert((index, testing), sources_in(&listing, compilation)?);
        }
        Ok(self.sources[&(index, testing)].contains(path))
    }

    pub fn cfg_of(&self, compilation: &Invocation) -> Result<Cfg> {
        Ok(Cfg::new(&self.query_rustc(compilation, false, "--print=cfg")?))
    }

    /// The options that the package of a file is built with.
    pub fn package_cfg(&mut self, path: &Path) -> Result<Cfg> {
        let package = self.package_in_tree(path);
        let is_own =
            |compilation: &usize| package == Path::new(self.compilations[*compilation].variable("CARGO_MANIFEST_DIR"));
        self.cfg(self.products(path).into_iter().find(is_own))
    }

    pub fn cfg(&mut self, compilation: Option<usize>) -> Result<Cfg> {
        if !self.cfgs.contains_key(&compilation) {
            let hello = self.build_dir.hello;
            let cfg = match compilation {
                Some(compilation) => self.cfg_of(&self.compilations[compilation])?,
                None => {
                    let mut rustc = workspace::rustc();
                    rustc.arg("--print=cfg").current_dir(hello.tree.join(&hello.project));
                    Cfg::new(&process::run(&mut rustc, &hello.scratch)?.stdout)
                }
            };
            self.cfgs.insert(compilation, cfg);
        }
        Ok(self.cfgs[&compilation].clone())
    }

    /// Runs a compilation's rustc with `query`, such as `--print=cfg`, in place of its usual outputs.
    fn query_rustc(&self, compilation: &Invocation, testing: bool, query: &str) -> Result<String> {
        let dropped = ["--emit=", "--error-format=", "--json="];
        let args = compilation.args.iter().filter(|arg| !dropped.iter().any(|option| arg.starts_with(option)));
        let mut rustc = compilation.command();
        rustc.args(args.filter(|arg| testing || *arg != "--test")).arg(query);
        if !testing && !compilation.is_library() && !compilation.env.contains_key("CARGO_BIN_NAME") {
            // These are a library's own tests. Without --test, rustc would take the crate for a program.
            let is_macro = compilation.values("--extern").any(|name| name == "proc_macro");
            rustc.arg(if is_macro { "--crate-type=proc-macro" } else { "--crate-type=lib" });
        }
        let rustc = process::run(&mut rustc, &self.build_dir.hello.scratch)?;
        ensure!(rustc.status.success(), "{DOES_NOT_BUILD}:\n{}", process::last_lines(&rustc.stderr, 40));
        Ok(rustc.stdout)
    }
}

/// The files that rustc read, from its dep-info file, which lists each as a Makefile rule with no prerequisites.
pub fn sources_in(listing: &Path, compilation: &Invocation) -> Result<HashSet<PathBuf>> {
    let listing = std::fs::read_to_string(listing)?;
    let names = listing.lines().filter_map(|line| line.strip_suffix(':'));
    Ok(names.filter_map(|name| compilation.dir.join(name.replace("\\ ", " ")).canonicalize().ok()).collect())
}

/// Whether some code names a Rust file, or their ending or folder, and so may read one.
pub fn names_rust_file(text: &str) -> bool {
    [".rs\"", "\"rs\"", "src\"", "src/\"", "file!"].iter().any(|name| text.contains(name))
}
