//! Runs one child at a time, in a process group that `abort` can end.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result};

/// Only the end of a longer output is read: a wekufe may print without end.
const MAX_OUTPUT: u64 = 64 << 20;

struct Current {
    group: Option<libc::pid_t>,
    aborted: bool,
}

static CURRENT: Mutex<Current> = Mutex::new(Current { group: None, aborted: false });

/// The error of a child that `abort` ended, or kept from starting.
#[derive(Debug)]
pub struct Aborted;

impl std::fmt::Display for Aborted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("aborted")
    }
}

impl std::error::Error for Aborted {}

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub ms: f64,
    pub id: u32,
    /// `abort` ended it.
    pub aborted: bool,
    /// It may have started a process.
    pub had_child: bool,
}

/// Ends the running child, and refuses others until `resume`.
pub fn abort() {
    let mut current = CURRENT.lock().unwrap();
    current.aborted = true;
    // The child may have moved to another process group.
    // SAFETY: sending a signal touches no memory.
    current.group.inspect(|&child| _ = unsafe { libc::kill(child, libc::SIGKILL) });
    current.end_group();
}

pub fn resume() {
    CURRENT.lock().unwrap().aborted = false;
}

impl Current {
    /// Returns whether any process was left in it.
    fn end_group(&mut self) -> bool {
        // SAFETY: sending a signal touches no memory.
        self.group.take().is_some_and(|group| unsafe { libc::kill(-group, libc::SIGKILL) } == 0)
    }
}

/// Runs a child to its end, or fails with `Aborted`.
pub fn run(command: &mut Command, scratch: &Path) -> Result<Finished> {
    let finished = run_until_aborted(command, scratch)?;
    if finished.aborted {
        return Err(Aborted.into());
    }
    Ok(finished)
}

/// Like `run`, but returns what the child had printed if `abort` ends it.
pub fn run_until_aborted(command: &mut Command, scratch: &Path) -> Result<Finished> {
    // A pipe would stay open for as long as any stray descendant lives.
    let (stdout, stderr) = (unlinked_file(scratch)?, unlinked_file(scratch)?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
    let began = Instant::now();
    let mut child = {
        let mut current = CURRENT.lock().unwrap();
        if current.aborted {
            return Err(Aborted.into());
        }
        let child = command.spawn().with_context(|| format!("cannot start {:?}", command.get_program()))?;
        current.group = Some(child.id().try_into()?);
        child
    };
    let reaped_child = awaited_children(child.id()) != Some(false);
    let status = child.wait()?;
    let ms = began.elapsed().as_secs_f64() * 1000.0;
    let mut current = CURRENT.lock().unwrap();
    let had_child = current.end_group() || reaped_child;
    let (id, aborted) = (child.id(), current.aborted);
    Ok(Finished { status, stdout: read_end(stdout)?, stderr: read_end(stderr)?, ms, id, aborted, had_child })
}

/// Waits until a process ends, and tells whether it had waited for any of its own. Only Linux says.
fn awaited_children(id: u32) -> Option<bool> {
    /// The place of `cminflt`, the page faults of those children, among the fields after the name.
    const FAULTS: usize = 8;
    // SAFETY: all zeros are a valid siginfo_t, and the process is left to be reaped.
    unsafe { libc::waitid(libc::P_PID, id, &mut std::mem::zeroed(), libc::WEXITED | libc::WNOWAIT) };
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').nth(FAULTS)? != "0")
}

/// Has the kernel refuse the child, and each of its descendants, more than `megabytes` of heap.
pub fn limit_memory(command: &mut Command, megabytes: u64) {
    let bytes = (megabytes << 20) as libc::rlim_t;
    // SAFETY: setrlimit is async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            // It fails only where a lower limit already binds.
            libc::setrlimit(libc::RLIMIT_DATA, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
            Ok(())
        })
    };
}

fn unlinked_file(scratch: &Path) -> Result<File> {
    let path = scratch.join("output");
    let file = File::options().read(true).write(true).create(true).truncate(true).open(&path)?;
    std::fs::remove_file(path)?;
    Ok(file)
}

fn read_end(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_OUTPUT)))?;
    file.take(MAX_OUTPUT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The last lines of a tool's output, short enough for a message.
pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<&str> = text.trim().lines().rev().take(count).collect();
    let shortened: Vec<String> = lines.iter().rev().map(|line| line.chars().take(300).collect()).collect();
    shortened.join("\n")
}
