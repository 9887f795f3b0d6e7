//! Makes the relative paths that leave the repository work from a mirror, which has none of its neighbours.

use std::path::{Component, Path, PathBuf};

/// The folder that the paths in a file start from, if the file is one that cargo takes paths from.
pub fn base_of(file: &Path) -> Option<&Path> {
    if file.ends_with(".cargo/config.toml") || file.ends_with(".cargo/config") {
        return file.parent()?.parent();
    }
    file.parent().filter(|_| file.ends_with("Cargo.toml"))
}

/// The text with each `path` that leaves the repository made absolute. `base` starts at the repository's root.
pub fn anchored(text: &str, base: &Path, origin: &Path, mirror: &Path) -> String {
    let (mut anchored, mut rest) = (String::new(), text);
    while let Some(at) = rest.find("path") {
        let (key, after) = rest.split_at(at + "path".len());
        anchored += key;
        rest = after;
        let Some((path, after)) = assigned_string(rest) else { continue };
        let path = base.join(path);
        if normalized(&path).starts_with("..") {
            let real = normalized(&origin.join(path));
            // A path that comes back into the repository must lead to the changed source.
            let real = real.strip_prefix(origin).map_or(real.clone(), |inside| mirror.join(inside));
            anchored += &format!(" = {}", serde_json::Value::from(real.to_string_lossy()));
            rest = after;
        }
    }
    anchored + rest
}

/// Splits ` = "value" rest` into the value and the rest.
fn assigned_string(text: &str) -> Option<(&str, &str)> {
    let value = text.trim_start().strip_prefix('=')?.trim_start();
    let quote = value.chars().next().filter(|first| ['"', '\''].contains(first))?;
    value[1..].split_once(quote).filter(|(value, _)| !value.contains('\n'))
}

/// Like cargo, this resolves `..` without following links.
fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && normal.file_name().is_some() {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_leave_the_repository_change() {
        for (text, want) in [
            ("a = { path = \"../a\" }\r\n", "a = { path = \"../a\" }\r\n"),
            ("a = { path='../../ñ a' }\nb.path = \"../../../b\"", "a = { path = \"/w/ñ a\" }\nb.path = \"/b\""),
            ("path = \"../../repo/a\"", "path = \"/mirror/a\""),
            ("path = \"/far\" # path", "path = \"/far\" # path"),
        ] {
            assert_eq!(anchored(text, Path::new("app"), Path::new("/w/repo"), Path::new("/mirror")), want);
        }
    }
}
