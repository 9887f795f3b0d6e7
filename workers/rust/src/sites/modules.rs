//! Follows `mod` declarations from a crate's root to a file, whatever `cfg` says of them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use syn::ext::IdentExt;
use syn::{Attribute, Expr, ExprLit, Item, Lit};

/// The attributes of the modules that enclose `file`, outermost first, if the crate declares it outside a macro.
pub fn attributes_on_the_way(root: &Path, file: &Path) -> Option<Vec<Attribute>> {
    Search { wanted: file, seen: HashSet::new() }.in_file(root, root.parent()?)
}

struct Search<'a> {
    wanted: &'a Path,
    seen: HashSet<PathBuf>,
}

impl Search<'_> {
    /// `children` is the folder that holds the files of its modules.
    fn in_file(&mut self, file: &Path, children: &Path) -> Option<Vec<Attribute>> {
        let file = file.canonicalize().ok().filter(|file| self.seen.insert(file.clone()))?;
        if file == self.wanted {
            return Some(Vec::new());
        }
        let syntax = syn::parse_file(&std::fs::read_to_string(&file).ok()?).ok()?;
        Some([syntax.attrs, self.in_items(&syntax.items, file.parent()?, children)?].concat())
    }

    /// `base` is the folder from which a `#[path]` starts.
    fn in_items(&mut self, items: &[Item], base: &Path, children: &Path) -> Option<Vec<Attribute>> {
        items.iter().find_map(|item| {
            let Item::Mod(module) = item else { return None };
            let folder = children.join(module.ident.unraw().to_string());
            let below = match (&module.content, path_of(&module.attrs).map(|path| base.join(path))) {
                (Some((_, items)), path) => {
                    let folder = path.unwrap_or(folder);
                    self.in_items(items, &folder, &folder)
                }
                (None, Some(file)) => self.in_file(&file, file.parent()?),
                (None, None) if self.wanted.with_extension("").starts_with(&folder) => {
                    [folder.with_extension("rs"), folder.join("mod.rs")].iter().find_map(|it| self.in_file(it, &folder))
                }
                (None, None) => None,
            };
            Some([module.attrs.clone(), below?].concat())
        })
    }
}

fn path_of(attributes: &[Attribute]) -> Option<String> {
    let attribute = attributes.iter().find(|attribute| attribute.path().is_ident("path"))?;
    let Expr::Lit(ExprLit { lit: Lit::Str(path), .. }) = &attribute.meta.require_name_value().ok()?.value else {
        return None;
    };
    Some(path.value())
}
