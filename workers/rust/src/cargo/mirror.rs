//! Keeps a copy of the tree whose modification times cargo can trust: a file is written only when it differs.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::{dependencies, manifests};
use crate::protocol::Hello;

/// Makes `mirror` hold what the tree holds. What a build added, such as a Cargo.lock, stays.
/// Returns the paths of the tree's files and folders, from its root.
pub fn sync(hello: &Hello, mirror: &Path) -> Result<BTreeSet<PathBuf>> {
    let tree = &hello.tree;
    let mut entries = BTreeSet::new();
    list(tree, Path::new(""), &mut entries)?;
    let listing = mirror.with_extension("list");
    let names: Vec<&[u8]> = entries.iter().map(|entry| entry.as_os_str().as_encoded_bytes()).collect();
    for earlier in String::from_utf8_lossy(&fs::read(&listing).unwrap_or_default()).split_terminator('\0') {
        // A damaged listing must not lead out of the mirror.
        let is_inside = Path::new(earlier).components().all(|part| matches!(part, Component::Normal(_)));
        if is_inside && !entries.contains(Path::new(earlier)) {
            remove(&mirror.join(earlier))?;
        }
    }
    fs::create_dir_all(mirror)?;
    fs::write(listing, names.join(&0))?;
    for entry in &entries {
        let copied = match anchored_manifest(hello, mirror, entry) {
            Some(text) => write(&mirror.join(entry), &text),
            None => copy(tree, mirror, entry),
        };
        copied.with_context(|| format!("cannot copy {}", tree.join(entry).display()))?;
    }
    Ok(entries)
}

/// The mirror's text for a manifest with a path that leaves the repository.
pub fn anchored_manifest(hello: &Hello, mirror: &Path, entry: &Path) -> Option<String> {
    let (base, file) = (manifests::base_of(entry)?, hello.tree.join(entry));
    // Cargo refuses a vendored crate that differs from its checksums.
    let text = fs::read_to_string(file).ok().filter(|_| !dependencies::is_vendored(&hello.tree.join(base)))?;
    Some(manifests::anchored(&text, base, &hello.origin, mirror)).filter(|anchored| *anchored != text)
}

/// Makes cargo compile every crate of the mirror again.
pub fn touch_all(mirror: &Path) -> Result<()> {
    let mut entries = BTreeSet::new();
    list(mirror, Path::new(""), &mut entries)?;
    let paths = entries.iter().map(|entry| mirror.join(entry));
    paths.filter(|path| path.is_file() && !path.is_symlink()).try_for_each(|file| touch(&file))
}

pub fn list(tree: &Path, folder: &Path, entries: &mut BTreeSet<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(tree.join(folder))? {
        let entry = entry?;
        let path = folder.join(entry.file_name());
        if entry.file_type()?.is_dir() && entry.file_name() != ".git" {
            // The tag marks build output, such as what a setup command left in target/.
            if entry.path().join("CACHEDIR.TAG").exists() {
                continue;
            }
            list(tree, &path, entries)?;
        }
        entries.insert(path);
    }
    Ok(())
}

fn copy(tree: &Path, mirror: &Path, entry: &Path) -> Result<()> {
    let (from, to) = (&tree.join(entry), &mirror.join(entry));
    let source = fs::symlink_metadata(from)?;
    let present = fs::symlink_metadata(to).ok();
    if source.is_symlink() || from.ends_with(".git") {
        let link = fs::read_link(from).map(|link| link.strip_prefix(tree).map_or(link.clone(), |it| mirror.join(it)));
        let target = if source.is_symlink() { link? } else { from.to_owned() };
        if !fs::read_link(to).is_ok_and(|known| known == target) {
            remove(to)?;
            symlink(target, to)?;
        }
    } else if source.is_dir() {
        if !present.is_some_and(|present| present.is_dir()) {
            remove(to)?;
            fs::create_dir(to)?;
        }
    } else if source.is_file() {
        let alike = present.is_some_and(|it| it.permissions() == source.permissions() && it.len() == source.len());
        if !alike || fs::read(from)? != fs::read(to)? {
            remove(to)?;
            fs::copy(from, to)?;
            touch(to)?;
        }
    }
    Ok(())
}

/// Gives a file new content, unless it has it. A link or a read-only file is replaced, not written through.
pub fn write(path: &Path, content: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|present| present == content.as_bytes()) {
        return Ok(());
    }
    remove(path)?;
    fs::write(path, content)?;
    touch(path)
}

/// Makes cargo compile again whatever reads the file.
pub fn touch(path: &Path) -> Result<()> {
    Ok(fs::File::open(path)?.set_modified(SystemTime::now())?)
}

/// Removes whatever is at `path`, if anything is.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

/// Copies a target directory, so that what was compiled in it counts as compiled in the copy.
pub fn clone_target(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to, kind) = (entry.path(), to.join(entry.file_name()), entry.file_type()?);
        if kind.is_symlink() {
            symlink(fs::read_link(from)?, to)?;
        } else if kind.is_dir() {
            if entry.file_name() != "incremental" {
                clone_target(&from, &to)?;
            }
        } else if from.extension().is_some_and(|extension| extension == "rlib" || extension == "rmeta") {
            // These are the bulk, and rustc replaces them instead of writing into them.
            fs::hard_link(from, to)?;
        } else {
            fs::copy(from, &to)?;
            fs::File::open(to)?.set_modified(entry.metadata()?.modified()?)?;
        }
    }
    Ok(())
}
