//! Turns sites into test programs: mutant schemata for nearly all, and a patched build each for the rest.

mod blame;
pub mod crates;
pub mod doctest_coverage;
pub mod doctests;
mod isolation;
pub mod patched;
mod programs;
mod rewrite;
pub mod roles;
pub mod schemata;
