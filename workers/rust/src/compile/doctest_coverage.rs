//! Remembers which functions each doc test entered, so that a session recompiles only the doc tests that an edit affects.
//! A doc test runs in its own process, so it behaves the same while the functions that it enters are unchanged.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::doctests;
use super::schemata::Schemata;
use crate::cargo::digest;
use crate::protocol::{Site, Unit};
use crate::run::baseline::Entered;
use crate::run::program::Style;

/// Maps a rustdoc filter to the digests of the functions that its doc tests entered. `None` means unknown.
#[derive(Default)]
pub struct DoctestCoverage(HashMap<String, Option<HashSet<String>>>);

impl DoctestCoverage {
    pub fn learn(&mut self, schemata: &Schemata, entered: &Entered) {
        let mut seen = HashMap::new();
        for (index, program) in schemata.programs.iter().enumerate().filter(|(_, it)| it.target == doctests::TARGET) {
            if program.style == Style::Whole || schemata.digests.is_empty() {
                return self.0.clear();
            }
            let known = seen.entry(filter(&program.sole_test)).or_insert(Some(HashSet::new()));
            match (known.as_mut(), entered.get(&index)) {
                (Some(known), Some(units)) => {
                    known.extend(units.iter().map(|&at| schemata.digests[at as usize].clone()))
                }
                _ => *known = None,
            }
        }
        // A filter matches by substring, so it may also have run a part of another filter's tests. Drop such partial data.
        self.0.extend(
            seen.into_iter()
                .filter(|(filter, _)| schemata.compiled_filters.as_ref().is_none_or(|it| it.contains(filter))),
        );
    }

    /// The filters for the doc tests that may enter a function other than the `unaffected` ones, or `None` for all.
    pub fn affected(&self, unaffected: &HashSet<&String>) -> Option<Vec<String>> {
        let is_unaffected = |entered: &HashSet<String>| entered.iter().all(|digest| unaffected.contains(digest));
        let affected = self.0.iter().filter(|(_, entered)| !entered.as_ref().is_some_and(is_unaffected));
        (!self.0.is_empty()).then(|| affected.map(|(filter, _)| filter.clone()).collect())
    }
}

/// A digest of each function's file, position and text.
pub fn digests_of(bodies: &[Unit], tree: &Path) -> Result<Vec<String>> {
    let mut digests = Vec::new();
    for of_file in bodies.chunk_by(|a, b| a.file == b.file) {
        let source = std::fs::read(tree.join(&of_file[0].file))?;
        let text = |(index, body): (usize, &Unit)| digest((&body.file, index, &source[body.start..body.end]));
        digests.extend(of_file.iter().enumerate().map(text));
    }
    Ok(digests)
}

/// The digests of the functions that hold no site, or `None` if some site lies outside every function.
pub fn without_sites<'a>(bodies: &[Unit], digests: &'a [String], sites: &[Site]) -> Option<HashSet<&'a String>> {
    let mut unaffected: HashSet<&String> = digests.iter().collect();
    for site in sites {
        let holds = |body: &Unit| (body.start..body.end).contains(&site.start) && body.file == site.file;
        unaffected.remove(&digests[bodies.iter().position(holds)?]);
    }
    Some(unaffected)
}

/// The filter for a doc test: `item` for `src/lib.rs - item (line 12)`.
/// It has no line number, which edits change, and no space, at which rustdoc would split it.
pub fn filter(name: &str) -> String {
    let before = name.rsplit_once("(line ").map_or(name, |(before, _)| before);
    before.split_whitespace().rfind(|word| *word != "-").unwrap_or_default().to_owned()
}
