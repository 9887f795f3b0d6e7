//! Turns sites into test programs: mutant schemata for nearly all, and a patched build each for the rest.

mod blame;
pub mod crates;
pub mod doctest_coverage;
pub mod doctests;
pub mod isolation;
pub mod patched;
pub mod programs;
pub mod rewrite;
pub mod roles;
pub mod schemata;
