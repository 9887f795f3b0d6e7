//! Why some code gets no wekufe, and the settings that would change that.

use std::ops::Range;

use crate::protocol::Skipped;

const NOT_BUILT: &str = "not built here";

/// A change of settings.
#[derive(Clone, PartialEq)]
pub enum Fix {
    FeatureOn(String),
    FeatureOff(String),
    Profile(&'static str),
    /// An option to set with `--cfg`.
    Flag(String),
}

#[derive(Clone)]
pub struct Unmeasured {
    reason: String,
    details: Vec<String>,
    /// All of these are needed. `None` says that no setting helps.
    fixes: Option<Vec<Fix>>,
}

impl Unmeasured {
    /// Code that kalku cannot change under any settings.
    pub fn because(reason: impl Into<String>, detail: Option<String>) -> Self {
        Unmeasured { reason: reason.into(), details: Vec::from_iter(detail), fixes: None }
    }

    pub fn not_built(detail: impl Into<String>, fixes: Option<Vec<Fix>>) -> Self {
        Unmeasured { reason: NOT_BUILT.to_owned(), details: vec![detail.into()], fixes }
    }

    /// The explanation for code that also lies in the unmeasured code `outer`.
    pub fn inside(self, outer: Option<&Unmeasured>) -> Self {
        let Some(outer) = outer else { return self };
        if outer.reason != self.reason {
            return if outer.reason == NOT_BUILT { self } else { outer.clone() };
        }
        let fixes = outer.fixes.as_ref().zip(self.fixes).map(|(outer, own)| union(outer, own));
        Unmeasured { reason: self.reason, details: union(&outer.details, self.details), fixes }
    }

    /// The protocol's entry for a part of a file, or with no part for all of it.
    pub fn entry(&self, file: &str, part: Option<Range<usize>>) -> Skipped {
        let (mut features, mut steps) = (Vec::new(), Vec::new());
        for fix in self.fixes.iter().flatten() {
            match fix {
                Fix::FeatureOn(feature) => features.push(format!("\"{feature}\"")),
                Fix::FeatureOff(feature) => steps.push(format!(
                    "turn \"{feature}\" off with rust.no_default_features and rust.features in .kalku.toml"
                )),
                Fix::Profile(profile) => steps.push(format!("set rust.profile to \"{profile}\" in .kalku.toml")),
                Fix::Flag(option) => steps.push(format!("add --cfg={option} to RUSTFLAGS")),
            }
        }
        if !features.is_empty() {
            steps.insert(0, format!("add {} to rust.features in .kalku.toml", features.join(" and ")));
        }
        let (detail, fix) = (self.details.join(", "), steps.join(", and "));
        Skipped { file: file.to_owned(), reason: self.reason.clone(), detail, fix, part }
    }
}

fn union<T: Clone + PartialEq>(first: &[T], second: Vec<T>) -> Vec<T> {
    first.iter().cloned().chain(second.into_iter().filter(|item| !first.contains(item))).collect()
}
