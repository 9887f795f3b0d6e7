//! The file through which the worker turns a wekufe on and learns what the tests reached.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::protocol::{LoopLimit, NO_SITE};

#[path = "../../runtime/layout.rs"]
mod layout;

pub struct Probe {
    path: PathBuf,
    file: File,
    length: u32,
}

/// What the switch noted during one run of a program.
#[derive(Default)]
pub struct Trace {
    pub steps: u64,
    /// The first process that the loop guard ended.
    pub looped: Option<u32>,
    /// The keys of the sites and functions that ran, in order.
    pub reached: Vec<u32>,
    /// The keys of the comparisons that had equal sides at least once.
    pub equal: Vec<u32>,
    /// The keys of the comparisons whose sides could not be checked for equality.
    pub unsure: Vec<u32>,
    /// The keys of the wekufe that were on, each with the runs of its site.
    pub runs: Vec<(u32, u32)>,
}

impl Probe {
    pub fn create(scratch: &Path, last_key: u32) -> Result<Probe> {
        let path = scratch.join("probe");
        let file = File::options().read(true).write(true).create(true).truncate(true).open(&path)?;
        Ok(Probe { path, file, length: layout::MARKS as u32 + layout::SLOT as u32 * (last_key + 1) })
    }

    /// Clears the probe and hands it to the command, with the wekufe of `keys` on.
    pub fn attach(&self, command: &mut Command, keys: &[u32], limit: Option<LoopLimit>, is_sealed: bool) -> Result<()> {
        let LoopLimit { steps: max_steps, ms } = limit.unwrap_or(LoopLimit { steps: u64::MAX, ms: 0.0 });
        let not_before = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() as u64 + ms as u64;
        let mut bytes = vec![0; self.length as usize];
        bytes[..4].copy_from_slice(&layout::MAGIC.to_ne_bytes());
        bytes[4..8].copy_from_slice(&self.length.to_ne_bytes());
        bytes[layout::MAX_STEPS..][..8].copy_from_slice(&max_steps.to_ne_bytes());
        bytes[layout::NOT_BEFORE..][..8].copy_from_slice(&not_before.to_ne_bytes());
        let on = Vec::from_iter(keys.iter().filter(|&&key| key != NO_SITE));
        bytes[layout::ACTIVE..][..4].copy_from_slice(&(on.len() as u32).to_ne_bytes());
        on.into_iter().for_each(|&key| bytes[layout::MARKS + layout::SLOT * key as usize] = layout::ON);
        self.file.write_all_at(&bytes, 0)?;

        // A sealed process cannot open the file for writing, and takes the descriptor when it has no path.
        if !is_sealed {
            command.env(OsStr::from_bytes(layout::VARIABLE.to_bytes()), &self.path);
        }
        let descriptor = self.file.as_raw_fd();
        // SAFETY: dup2 is async-signal-safe.
        unsafe {
            command.pre_exec(move || match libc::dup2(descriptor, layout::DESCRIPTOR) {
                -1 => Err(std::io::Error::last_os_error()),
                _ => Ok(()),
            })
        };
        Ok(())
    }

    pub fn read(&self) -> Result<Trace> {
        let mut bytes = vec![0; self.length as usize];
        self.file.read_exact_at(&mut bytes, 0)?;
        let slots = (1..).zip(bytes[layout::MARKS + layout::SLOT..].chunks(layout::SLOT));
        let having = |bit: u8| slots.clone().filter(move |(_, slot)| slot[0] & bit != 0);
        let marked = |bit| having(bit).map(|(key, _)| key).collect();
        let runs =
            having(layout::ON).map(|(key, slot)| Ok((key, u32::from_ne_bytes(slot[layout::RUNS..].try_into()?))));
        Ok(Trace {
            steps: u64::from_ne_bytes(bytes[layout::STEPS..][..8].try_into()?),
            looped: Some(u32::from_ne_bytes(bytes[layout::LOOPED..][..4].try_into()?)).filter(|&id| id != 0),
            reached: marked(layout::REACHED),
            equal: marked(layout::EQUAL),
            unsure: marked(layout::UNSURE),
            runs: runs.collect::<Result<_>>()?,
        })
    }
}
