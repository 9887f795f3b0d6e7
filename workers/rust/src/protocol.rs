//! The messages of docs/protocol.md.

use std::collections::{BTreeSet, HashSet};
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::sites::Form;

pub const VERSION: u32 = 1;
/// Keys count from 1, which leaves this one to mean no wekufe.
pub const NO_SITE: u32 = 0;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    Hello(Hello),
    Prepare {
        files: Option<Vec<String>>,
    },
    Update {
        files: Option<Vec<String>>,
        edited: Option<Vec<String>>,
        before: Option<PathBuf>,
    },
    Sites {
        files: Option<Vec<String>>,
        spells: Option<Vec<String>>,
    },
    Build {
        sites: Option<Vec<Site>>,
        units: Option<Vec<Unit>>,
    },
    Baseline {
        skip: Option<HashSet<String>>,
    },
    Plain(AskPlain),
    Witness(Box<FindWitness>),
    /// The lead's baseline, which kalku sends back to every worker before `Adopt`.
    Suite(BaselineSuite),
    Test(BaselineTest),
    Adopt,
    Cast(Box<Cast>),
    Abort,
    Reset,
    Reload,
    Shutdown,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Hello {
    pub version: u32,
    pub lead: bool,
    pub tree: PathBuf,
    pub origin: PathBuf,
    pub scratch: PathBuf,
    pub shared: PathBuf,
    pub cache: PathBuf,
    pub project: String,
    pub settings: Settings,
    pub memory_limit_mb: u64,
}

/// The `[rust]` table of .kalku.toml.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    pub profile: Option<String>,
    pub runner: Option<String>,
    pub test_args: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Cast {
    pub site: Site,
    pub tests: Option<Vec<String>>,
    pub in_order: bool,
    pub control: bool,
    #[serde(rename = "loop")]
    pub loop_limit: Option<LoopLimit>,
    pub others: Vec<Site>,
    pub count: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AskPlain {
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub offered: Option<Offered>,
}

#[derive(Serialize)]
pub struct Plain {
    pub dir: String,
    pub env: Vec<String>,
    pub build: Vec<String>,
    pub test: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FindWitness {
    pub site: Site,
    pub tests: Vec<String>,
    pub ms: f64,
    pub sealed: Option<Sealed>,
}

#[derive(Deserialize)]
pub struct Sealed {
    pub command: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Witnessed {
    pub searched: bool,
    pub found: Option<Found>,
    pub offered: Option<Offered>,
}

#[derive(Serialize)]
pub struct Found {
    pub call: String,
    pub original: String,
    pub changed: String,
    pub from: &'static str,
    pub test: String,
}

/// A new test file.
#[derive(Deserialize, Serialize)]
pub struct Offered {
    pub file: String,
    pub name: String,
    pub text: String,
}

/// A process ends as a loop once it has passed both.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct LoopLimit {
    pub steps: u64,
    pub ms: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BaselineSuite {
    pub id: String,
    pub data: SuiteData,
    pub whole: bool,
}

#[derive(Default, Deserialize, Serialize)]
pub struct SuiteData {
    /// The files in scope that its tests build with cargo.
    pub nested_sources: BTreeSet<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BaselineTest {
    pub id: String,
    pub name: String,
    #[serde(rename = "suite")]
    pub program: String,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Site {
    pub key: u32,
    pub file: String,
    pub start: usize,
    pub end: usize,
    pub replacement: String,
    pub spell: String,
    pub enclosing: String,
    pub statement: [usize; 2],
    pub declaration: [usize; 2],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_as: Option<[usize; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub noise: Option<String>,
    pub calls: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operator: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anchor: Option<usize>,
    /// The ways to put the site into the schemata, best first.
    #[serde(rename = "data")]
    pub forms: Vec<Form>,
}

impl Site {
    /// A range of the source that holds the site, with the wekufe in its place.
    pub fn patched(&self, source: &str, range: &Range<usize>) -> String {
        [&source[range.start..self.start], &self.replacement, &source[self.end..range.end]].concat()
    }
}

/// The body of a function, from its first statement on.
#[derive(Deserialize, Serialize)]
pub struct Unit {
    pub file: String,
    pub name: String,
    pub start: usize,
    pub end: usize,
}

#[derive(Serialize)]
pub struct Skipped {
    pub file: String,
    pub reason: String,
    pub detail: String,
    pub fix: String,
    #[serde(flatten)]
    pub part: Option<Range<usize>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Passed,
    Failed,
    Skipped,
    Looped,
    Aborted,
    Crashed,
    CompileError,
}

#[derive(Default, Serialize)]
pub struct Suite {
    pub id: String,
    pub overhead_ms: f64,
    pub rebuild_ms: f64,
    pub reached: Vec<u32>,
    pub entered: Vec<u32>,
    pub runs_to_end: bool,
    pub whole: bool,
    pub data: SuiteData,
}

#[derive(Default, Serialize)]
pub struct Test {
    pub id: String,
    pub name: String,
    pub suite: String,
    pub status: Status,
    pub message: String,
    pub ms: f64,
    pub reached: Vec<u32>,
    pub inert: Vec<u32>,
    pub changed: Vec<u32>,
    pub entered: Vec<u32>,
    pub hermetic: bool,
    pub stateless: bool,
    pub stateful: bool,
    pub traced: bool,
    pub sees: Vec<&'static str>,
    pub leaves: Vec<&'static str>,
    pub steps: u64,
    pub sources: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct CastResult {
    pub status: Status,
    pub test: String,
    pub ran: Vec<String>,
    pub skipped: Vec<String>,
    pub teardown: bool,
    pub at_start: bool,
    pub message: String,
    pub entered: Option<Vec<u32>>,
    pub loaded: bool,
    pub missed: bool,
    pub settled: bool,
    pub slow_path: bool,
    pub out_of_memory: bool,
    pub runs: Option<Vec<u64>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Ready {
        version: u32,
        language: &'static str,
        capabilities: &'static [&'static str],
        spells: &'static [&'static str],
    },
    Prepared {
        toolchain: String,
        fingerprint: String,
        outside: Vec<PathBuf>,
        outside_trees: Vec<PathBuf>,
    },
    Sites {
        sites: Vec<Site>,
        skipped: Vec<Skipped>,
        units: Vec<Unit>,
    },
    Built,
    Suite(Suite),
    Test(Test),
    Baseline {
        traced: bool,
    },
    Plain(Plain),
    Witness(Witnessed),
    Adopt,
    Compiling,
    Running,
    Cast(CastResult),
    Reset,
    Reload,
    Progress {
        message: &'static str,
    },
    Error {
        message: String,
    },
}

impl Reply {
    pub fn send(&self) {
        let mut line = serde_json::to_vec(self).expect("a reply has only strings and numbers");
        line.push(b'\n');
        if std::io::stdout().write_all(&line).is_err() {
            // kalku is gone, and nobody is left to tell.
            std::process::exit(1);
        }
    }
}
