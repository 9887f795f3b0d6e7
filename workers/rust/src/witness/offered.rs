//! Writes a witness as an integration test.

use std::fs;
use std::path::Path;

use syn::spanned::Spanned;
use syn::{Item, Visibility};

use super::functions::Function;
use super::records::Difference;
use super::values::{is_plain_type, Value};
use crate::cargo::digest;
use crate::protocol::{Offered, Site};
use crate::run::program::Program;
use crate::workspace::package_dir;

/// Only a public function of a library can be called from a new file, and only with plain data.
pub fn test(
    tree: &Path,
    programs: &[Program],
    site: &Site,
    function: &Function,
    found: &Difference,
) -> Option<Offered> {
    let mut arguments = found.call.arguments.iter().zip(&function.parameters);
    let can_write = arguments.all(|(text, it)| is_plain_type(&it.declared) && Value::parse(text).is_some());
    if !function.is_public || !found.in_result || !can_write || found.original.starts_with('<') {
        return None;
    }
    let file = tree.join(&site.file);
    let package = package_dir(&file)?.strip_prefix(tree).ok()?;
    let library = programs.iter().find(|program| program.dir == package)?.group.split(' ').next()?.replace('-', "_");
    let item = function.path.first().unwrap_or(&function.name);
    let modules = public_modules(&tree.join(package).join("src"), &file, item)?;
    let call = found.call.source(function, &[&[library], &modules[..], &function.path].concat());

    let (attribute, check) = match Value::parse(&found.original).filter(|_| is_plain_type(&function.result)) {
        _ if found.call.panics() => ("#[should_panic]\n", format!("let _ = {call};")),
        Some(Value::Truth(truth)) => ("", format!("assert!({}{call});", if truth { "" } else { "!" })),
        Some(Value::List(_)) | None => ("", format!("assert_eq!(format!(\"{{:?}}\", {call}), {:?});", found.original)),
        Some(_) => ("", format!("assert_eq!({call}, {});", found.original)),
    };
    let plain_name = function.name.trim_start_matches("r#");
    let name = format!("{plain_name}_keeps_its_outcome");
    let comment = "// This pins what the code does today. Check that it is what you want.";
    let stem = format!("pin_{plain_name}_{}", &digest((&site.file, site.start, &site.replacement))[..6]);
    Some(Offered {
        file: package.join(format!("tests/{stem}.rs")).display().to_string(),
        text: format!("{comment}\n#[test]\n{attribute}fn {name}() {{\n    {check}\n}}\n"),
        name,
    })
}

/// The modules through which another crate names an item of a file: those that are not bypassed by a `pub use`.
fn public_modules(src: &Path, file: &Path, item: &str) -> Option<Vec<String>> {
    let inside = file.strip_prefix(src).ok()?.with_extension("");
    let names = inside.iter().map(|name| name.to_string_lossy().into_owned());
    let (mut parent, mut folder, mut public) = (src.join("lib.rs"), src.to_owned(), Vec::new());
    for name in names.filter(|name| name != "mod" && name != "lib") {
        let text = fs::read_to_string(&parent).ok()?;
        let items = syn::parse_file(&text).ok()?.items;
        let is_public =
            |it: &Item| matches!(it, Item::Mod(it) if it.ident == name && matches!(it.vis, Visibility::Public(_)));
        let exports = |it: &Item| {
            let used = it.span().source_text().filter(|_| matches!(it, Item::Use(_))).unwrap_or_default();
            used.contains("pub use") && used.contains(&name) && (used.contains(item) || used.contains('*'))
        };
        if items.iter().any(is_public) {
            public.push(name.clone());
        } else if !items.iter().any(exports) {
            return None;
        }
        folder.push(name);
        parent = Some(folder.with_extension("rs")).filter(|it| it.exists()).unwrap_or(folder.join("mod.rs"));
    }
    Some(public)
}
