//! Turns sites into test programs: one switched build for nearly all, and a patched build each for the rest.

mod blame;
pub mod crates;
pub mod doctest_coverage;
pub mod doctests;
pub mod patched;
mod programs;
mod purity;
mod rewrite;
pub mod roles;
pub mod switched;
