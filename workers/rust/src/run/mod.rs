//! Runs test programs: all of them for the baseline, and those that kalku chooses for a cast.

pub mod baseline;
pub mod cast;
pub mod libtest;
mod observer;
mod probe;
pub mod program;
