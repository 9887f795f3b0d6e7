//! Turns sites into test programs: one switched build for nearly all, and a patched build each for the rest.

mod blame;
pub mod doctests;
pub mod patched;
mod programs;
mod rewrite;
pub mod survey;
pub mod switched;
