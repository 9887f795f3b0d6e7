//! Finds the sites whose rewrites a diagnostic is about.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::rewrite::Place;
use crate::cargo::messages::Diagnostic;

/// The rewrites of one build, by the real path of their file.
pub struct Layout {
    /// What the compiler's relative paths start from.
    pub workspace: PathBuf,
    pub files: HashMap<PathBuf, Vec<Place>>,
}

pub enum Blame {
    Sites(Vec<u32>),
    /// The error points at no rewrite. This is the key of the last site before it.
    After(u32),
    Nobody,
}

fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

impl Layout {
    fn places(&self, file: &Path) -> Option<&Vec<Place>> {
        self.files.get(&self.workspace.join(file).canonicalize().ok()?)
    }

    fn spans(&self, diagnostic: &Diagnostic) -> Vec<(&Vec<Place>, Range<usize>)> {
        let spans = diagnostic.places().into_iter();
        spans.filter_map(|span| Some((self.places(&span.file_name)?, span.byte_start..span.byte_end))).collect()
    }

    pub fn blame(&self, error: &Diagnostic) -> Blame {
        let spans = self.spans(error);
        for (places, span) in &spans {
            let around = places.iter().filter(|place| holds(&place.whole, span)).min_by_key(|place| place.whole.len());
            let inside: Vec<u32> =
                places.iter().filter(|place| holds(span, &place.whole)).map(|place| place.key).collect();
            if !inside.is_empty() {
                return Blame::Sites(inside);
            }
            if let Some(place) = around {
                return Blame::Sites(vec![place.key]);
            }
        }
        let before = spans.first().and_then(|(places, span)| places.iter().rfind(|place| place.whole.start < span.end));
        before.map_or(Blame::Nobody, |place| Blame::After(place.key))
    }

    /// The site whose wekufe, and not the original beside it, drew the diagnostic.
    pub fn wekufe_of(&self, diagnostic: &Diagnostic) -> Option<u32> {
        let spans = self.spans(diagnostic);
        let (places, span) = spans.first()?;
        places.iter().find(|place| holds(&place.opening, span)).map(|place| place.key)
    }
}
