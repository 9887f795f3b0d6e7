//! Remembers what doc tests entered, so that a session compiles again only those that an edit can concern.
//! Each is a process of its own, and so does the same for as long as the functions that it enters are the same.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::doctests;
use super::switched::Plan;
use crate::cargo::digest;
use crate::protocol::{Site, Unit};
use crate::run::baseline::Roster;
use crate::run::program::Style;

/// By the filter that selects some doc tests: the digests of the functions that they entered, if that is known.
#[derive(Default)]
pub struct DoctestCoverage(HashMap<String, Option<HashSet<String>>>);

impl DoctestCoverage {
    pub fn learn(&mut self, plan: &Plan, roster: &Roster) {
        let mut seen = HashMap::new();
        for (place, program) in plan.programs.iter().enumerate().filter(|(_, it)| it.target == doctests::TARGET) {
            if program.style == Style::Whole || plan.digests.is_empty() {
                return self.0.clear();
            }
            let known = seen.entry(filter(&program.sole_test)).or_insert(Some(HashSet::new()));
            match (known.as_mut(), roster.entered.get(&place)) {
                (Some(known), Some(units)) => known.extend(units.iter().map(|&at| plan.digests[at as usize].clone())),
                _ => *known = None,
            }
        }
        // A filter also lets in some tests of others, and then not all of theirs.
        self.0.extend(
            seen.into_iter().filter(|(filter, _)| plan.doc_filters.as_ref().is_none_or(|it| it.contains(filter))),
        );
    }

    /// The filters for the doc tests that may enter a function other than the `unaffected` ones, or `None` for all.
    pub fn affected(&self, unaffected: &HashSet<&String>) -> Option<Vec<String>> {
        let is_unaffected = |entered: &HashSet<String>| entered.iter().all(|digest| unaffected.contains(digest));
        let affected = self.0.iter().filter(|(_, entered)| !entered.as_ref().is_some_and(is_unaffected));
        (!self.0.is_empty()).then(|| affected.map(|(filter, _)| filter.clone()).collect())
    }
}

pub fn digests_of(bodies: &[Unit], tree: &Path) -> Result<Vec<String>> {
    let mut digests = Vec::new();
    for of_file in bodies.chunk_by(|a, b| a.file == b.file) {
        let source = std::fs::read(tree.join(&of_file[0].file))?;
        let text = |(place, body): (usize, &Unit)| digest((&body.file, place, &source[body.start..body.end]));
        digests.extend(of_file.iter().enumerate().map(text));
    }
    Ok(digests)
}

/// The digests of the functions that hold no site, if every site is in one.
pub fn without_sites<'a>(bodies: &[Unit], digests: &'a [String], sites: &[Site]) -> Option<HashSet<&'a String>> {
    let mut unaffected: HashSet<&String> = digests.iter().collect();
    for site in sites {
        let holds = |body: &Unit| (body.start..body.end).contains(&site.start) && body.file == site.file;
        unaffected.remove(&digests[bodies.iter().position(holds)?]);
    }
    Some(unaffected)
}

/// The last word before the line in `src/lib.rs - item (line 12)`. Lines move, and rustdoc cuts filters at spaces.
fn filter(name: &str) -> String {
    let before = name.rsplit_once("(line ").map_or(name, |(before, _)| before);
    before.split_whitespace().rfind(|word| *word != "-").unwrap_or_default().to_owned()
}
