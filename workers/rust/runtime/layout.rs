//! How the probe file is found and laid out, for the worker and the switch alike.

/// The environment variable that names the file.
pub const VARIABLE: &core::ffi::CStr = c"KALKU_RUST_PROBE";
/// The descriptor on which tests inherit it.
pub const DESCRIPTOR: i32 = 201;
/// The file starts with this `u32`, then its own length as a `u32`.
pub const MAGIC: u32 = 0x6b61_6c6b;

/// `u64`: the count of steps. Reaching a site and starting a turn of a loop are one step each.
pub const STEPS: usize = 8;
/// `u64`: the count of steps that ends the process.
pub const MAX_STEPS: usize = 16;
/// `u32`: how many wekufe are on.
pub const ACTIVE: usize = 24;
/// `u32`: the id of the first process that passed the limit, or 0.
pub const LOOPED: usize = 28;
/// `u64`: the Unix time in milliseconds before which no count of steps ends the process.
pub const NOT_BEFORE: usize = 32;
/// A slot for each key. It starts with a byte that has the bits below.
pub const MARKS: usize = 40;
pub const SLOT: usize = 8;
/// `u32` within a slot: how often the site has run with its wekufe on.
pub const RUNS: usize = 4;
pub const REACHED: u8 = 1;
/// Its comparison had equal sides.
pub const EQUAL: u8 = 2;
/// Its comparison had sides that could not be checked for equality.
pub const UNSURE: u8 = 4;
/// Its wekufe is on.
pub const ON: u8 = 8;
