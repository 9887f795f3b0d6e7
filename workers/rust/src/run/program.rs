//! A test executable, and one run of it.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{ensure, Result};
use serde::{Deserialize, Serialize};

use super::libtest::{self, Verdict};
use super::probe::{Probe, Trace};
use crate::cargo::{nested, BuildConfig};
use crate::process::{self, Finished};
use crate::protocol::{Hello, LoopLimit, Status};

/// How a test learns that it has its process to itself.
pub const NEXTEST_VARIABLES: [(&str, &str); 2] = [("NEXTEST", "1"), ("NEXTEST_EXECUTION_MODE", "process-per-test")];

#[derive(Clone, Deserialize, Serialize)]
pub struct Program {
    /// The id of the suite that it is to kalku.
    pub id: String,
    /// The package and target. The ids of its tests start with this.
    pub group: String,
    /// The argument that makes `cargo test` build it.
    pub target: String,
    pub executable: PathBuf,
    pub style: Style,
    pub isolation: Isolation,
    /// What the slow path spends on it beyond an incremental build. Only doc tests have such a cost.
    pub rebuild_ms: f64,
    /// The name of its test, if it is one doc test.
    pub sole_test: String,
    /// The test files whose edit can change its tests. Empty where that is not known.
    pub sources: Vec<String>,
    /// Its working directory, from the root of the tree.
    pub dir: PathBuf,
    /// The variables that cargo adds. Paths in them start with `mirror`, which a run replaces with the tree.
    pub env: Vec<(String, String)>,
    pub mirror: String,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub enum Style {
    /// Rust's harness, which runs the tests that it is told to.
    Harness,
    /// Rust's harness, with tests that can only be run all together.
    Whole,
    /// One test, judged by its exit status.
    Exit {
        must_fail: bool,
    },
    /// A doc test that was judged when it was compiled.
    Compiled {
        failure: Option<String>,
    },
    Ignored,
}

/// How far the tests of a program are cut off from each other and from the machine, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Isolation {
    /// They may share memory, files or anything else.
    Shared,
    /// They keep nothing and touch nothing outside the process, but may depend on clocks, threads or chance.
    Stateless,
    /// They depend on nothing but the code.
    Hermetic,
}

impl Program {
    pub fn test_id(&self, name: &str) -> String {
        format!("{} {name}", self.group)
    }

    /// Whether none of its tests can see what another has done.
    pub fn tests_are_apart(&self) -> bool {
        self.isolation != Isolation::Shared || !matches!(self.style, Style::Harness | Style::Whole)
    }

    pub fn with_executable(&self, executable: PathBuf) -> Program {
        let mut env = self.env.clone();
        for (_, value) in env.iter_mut().filter(|(_, value)| self.executable.as_os_str() == value.as_str()) {
            *value = executable.display().to_string();
        }
        Program { executable, env, ..self.clone() }
    }

    fn verdict(&self, failure: Option<String>) -> Verdict {
        let name = if self.sole_test.is_empty() { self.target.rsplit('=').next() } else { Some(&*self.sole_test) };
        let status = match (&self.style, &failure) {
            (Style::Ignored, _) => Status::Skipped,
            (_, Some(_)) => Status::Failed,
            (_, None) => Status::Passed,
        };
        let name = name.unwrap_or_default().to_owned();
        Verdict { name, status, message: failure.unwrap_or_default(), only_compiled: false }
    }
}

/// The wekufe and the limits of a run. The default, for the baseline, has neither.
#[derive(Clone, Copy, Default)]
pub struct Conditions<'a> {
    pub key: u32,
    /// The keys of further wekufe that are on.
    pub others: &'a [u32],
    pub loop_limit: Option<LoopLimit>,
    pub memory_limit_mb: u64,
    pub one_thread: bool,
}

#[derive(Default)]
pub struct Run {
    pub verdicts: Vec<Verdict>,
    pub end: End,
    /// The test that was running when the process ended, if the harness said so.
    pub running: Option<String>,
    /// The process ended before the harness got to its tests.
    pub at_start: bool,
    /// The end of its standard error, unless it ended normally.
    pub message: String,
    pub trace: Trace,
    pub ms: f64,
    pub started_process: bool,
}

/// How the process of a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum End {
    /// The tests' verdicts explain its exit status.
    #[default]
    Normal,
    /// A test ended it with status 0, before the other tests had run.
    Early,
    /// Every test passed, and then an exit handler failed.
    Teardown,
    Aborted,
    Looped,
    OutOfMemory,
    Crashed,
    /// A process that a test started hit the loop guard. The test's failure is then no kill.
    ChildLooped,
    /// A process that a test started hit the memory limit. The test's failure is then no kill.
    ChildOutOfMemory,
}

impl Run {
    /// Why the process failed, if no test's failure explains it.
    pub fn crash(&self) -> Option<&String> {
        (!matches!(self.end, End::Normal | End::Early)).then_some(&self.message)
    }
}

pub struct Runner<'a> {
    pub hello: &'a Hello,
    probe: Probe,
    nested_target: Option<PathBuf>,
    process_per_test: bool,
}

impl<'a> Runner<'a> {
    pub fn new(hello: &'a Hello, last_key: u32, config: &BuildConfig) -> Result<Self> {
        let nested_target = config.nested_target.as_ref().map(|target| hello.tree.join(target));
        let probe = Probe::create(&hello.scratch, last_key)?;
        Ok(Runner { hello, probe, nested_target, process_per_test: config.process_per_test })
    }

    /// Whether each test of the program must be run by itself.
    pub fn runs_one_by_one(&self, program: &Program) -> bool {
        self.process_per_test && program.style == Style::Harness
    }

    /// The names of a harness's tests, and the time it takes to start.
    pub fn list(&self, program: &Program) -> Result<(Vec<String>, f64)> {
        let mut command = self.command(&[], program, Conditions::default())?;
        let listing = process::run(command.args(["--list", "--format=terse"]), &self.hello.scratch)?;
        ensure!(
            listing.status.success(),
            "the tests of {} do not start ({}); check `test_args` under [rust] in .kalku.toml:\n{}",
            program.id,
            listing.status,
            process::last_lines(&listing.stderr, 10)
        );
        Ok((libtest::listed(&listing.stdout), listing.ms))
    }

    /// Runs the named tests of a harness, or with no names all tests of any program.
    pub fn run(&self, program: &Program, names: &[&str], conditions: Conditions) -> Result<Run> {
        let mut command = self.command(&[], program, conditions)?;
        let judged = |failure| Ok(Run { verdicts: vec![program.verdict(failure)], ..Run::default() });
        match &program.style {
            Style::Ignored => return judged(None),
            Style::Compiled { failure } => return judged(failure.clone()),
            Style::Harness if !names.is_empty() => drop(command.arg("--exact").args(names)),
            _ => {}
        }
        let ended = process::run_until_aborted(&mut command, &self.hello.scratch)?;
        let mut run =
            Run { trace: self.probe.read()?, ms: ended.ms, started_process: ended.had_child, ..Run::default() };
        if let Style::Exit { must_fail } = program.style {
            if ended.status.code().is_some() && run.trace.looped != Some(ended.id) {
                let failure = (ended.status.success() == must_fail).then(|| exit_failure(&ended));
                run.verdicts.push(program.verdict(failure));
            } else {
                run.end = End::Crashed;
            }
        } else {
            run.verdicts = libtest::verdicts(&ended.stdout);
            run.running = libtest::running(&ended.stdout).map(str::to_owned);
            run.at_start = !libtest::started(&ended.stdout);
            run.end = harness_end(&ended, &run.verdicts);
        }

        let said = |words| !ended.status.success() && (ended.stderr.contains(words) || ended.stdout.contains(words));
        let out_of_memory = conditions.memory_limit_mb > 0 && said("memory allocation of ");
        run.end = match run.trace.looped {
            Some(id) if id == ended.id => End::Looped,
            Some(_) => End::ChildLooped,
            None if ended.aborted => End::Aborted,
            None if out_of_memory && run.end == End::Normal => End::ChildOutOfMemory,
            None if out_of_memory => End::OutOfMemory,
            None => run.end,
        };
        if run.crash().is_some() {
            run.message = format!("{}\n{}", ended.status, libtest::failure(&ended.stderr));
        }
        Ok(run)
    }

    /// `seal` goes before the command line, and may be empty.
    pub fn command(&self, seal: &[String], program: &Program, conditions: Conditions) -> Result<Command> {
        let mut command = Command::new(seal.first().map_or(program.executable.as_os_str(), AsRef::as_ref));
        if let Some((_, arguments)) = seal.split_first() {
            command.args(arguments).arg(&program.executable);
        }
        let tree = self.hello.tree.display().to_string();
        command.current_dir(self.hello.tree.join(&program.dir));
        command.envs(program.env.iter().map(|(name, value)| (name, value.replace(&program.mirror, &tree))));
        nested::redirect(&mut command, self.nested_target.as_deref())?;
        if program.sole_test.is_empty() {
            command.args(&self.hello.settings.test_args);
        }
        if self.runs_one_by_one(program) {
            command.envs(NEXTEST_VARIABLES);
        }
        // Printing a panic's backtrace takes longer than most casts. Backtraces that the code captures stay as asked.
        let captures = std::env::var_os("RUST_LIB_BACKTRACE").or_else(|| std::env::var_os("RUST_BACKTRACE"));
        command.envs(captures.map(|style| ("RUST_LIB_BACKTRACE", style))).env("RUST_BACKTRACE", "0");
        command.env_remove("RUST_TEST_NOCAPTURE");
        if conditions.one_thread {
            command.env("RUST_TEST_THREADS", "1");
        }
        if conditions.memory_limit_mb > 0 {
            process::limit_memory(&mut command, conditions.memory_limit_mb);
        }
        let keys = [&[conditions.key], conditions.others].concat();
        self.probe.attach(&mut command, &keys, conditions.loop_limit, !seal.is_empty())?;
        Ok(command)
    }
}

fn harness_end(ended: &Finished, verdicts: &[Verdict]) -> End {
    match (libtest::finished(&ended.stdout), ended.status.success()) {
        (true, true) => End::Normal,
        (true, false) if verdicts.iter().any(|verdict| verdict.status == Status::Failed) => End::Normal,
        // An assertion that fails in an exit handler cannot unwind, and aborts.
        (true, false) if matches!(ended.status.signal(), None | Some(libc::SIGABRT)) => End::Teardown,
        (false, true) => End::Early,
        (_, false) => End::Crashed,
    }
}

fn exit_failure(ended: &Finished) -> String {
    if ended.status.success() {
        return "the test did not panic as it should".to_owned();
    }
    libtest::failure(&ended.stderr)
}
