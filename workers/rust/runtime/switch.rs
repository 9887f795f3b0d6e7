//! The crate that rewritten code calls to ask which wekufe is on.
//!
//! It uses neither `std` nor the allocator, so it links into `no_std` crates and may be called from a
//! `GlobalAlloc`. Its state is a file that the worker and every process of a test map; `probe.rs` is the other end.
#![no_std]

use core::any::type_name;
use core::ffi::{c_char, c_int, c_long};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, AtomicU8};

mod layout;

extern "C" {
    fn getenv(name: *const c_char) -> *const c_char;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn close(fd: c_int) -> c_int;
    fn pread(fd: c_int, buffer: *mut u32, length: usize, offset: c_long) -> isize;
    fn mmap(at: *mut u8, length: usize, protection: c_int, flags: c_int, fd: c_int, offset: c_long) -> *mut u8;
    fn clock_gettime(clock: c_int, time: *mut [c_long; 2]) -> c_int;
    fn getpid() -> c_int;
    fn _exit(status: c_int) -> !;
}

/// Past the limit of steps, the clock is read once in this many.
const STEPS_PER_CLOCK: u64 = 1024;
const CLOCK_REALTIME: c_int = 0;
const O_RDWR: c_int = 2;
const PROT_READ_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;
/// Stands for the address of the probe in a process that has none, such as a build script.
const ABSENT: *mut u8 = usize::MAX as *mut u8;

static PROBE: AtomicPtr<u8> = AtomicPtr::new(null_mut());

#[derive(Clone, Copy)]
struct Probe(*mut u8);

impl Probe {
    fn get() -> Option<Probe> {
        let mut base = PROBE.load(Acquire);
        if base.is_null() {
            base = attach();
            PROBE.store(base, Release);
        }
        (base != ABSENT).then_some(Probe(base))
    }

    fn at<T>(self, offset: usize) -> &'static T {
        // SAFETY: the mapping is never undone, and the worker sizes it for every key it compiled in.
        unsafe { &*self.0.add(offset).cast() }
    }

    fn marks(self, key: u32) -> &'static AtomicU8 {
        self.at(layout::MARKS + layout::SLOT * key as usize)
    }

    fn mark(self, key: u32, bit: u8) {
        if self.marks(key).load(Relaxed) & bit == 0 {
            self.marks(key).fetch_or(bit, Relaxed);
        }
    }
}

/// A child started with an empty environment still has the descriptor; one started by a
/// program that closes descriptors still has the variable.
#[cold]
fn attach() -> *mut u8 {
    // SAFETY: the names end in NUL, and a descriptor is mapped only after it has shown the magic number.
    unsafe {
        let path = getenv(layout::VARIABLE.as_ptr());
        if path.is_null() {
            return map(layout::DESCRIPTOR);
        }
        let fd = open(path, O_RDWR);
        let base = map(fd);
        close(fd);
        base
    }
}

unsafe fn map(fd: c_int) -> *mut u8 {
    let mut head = [0u32; 2];
    if pread(fd, head.as_mut_ptr(), 8, 0) != 8 || head[0] != layout::MAGIC {
        return ABSENT;
    }
    mmap(null_mut(), head[1] as usize, PROT_READ_WRITE, MAP_SHARED, fd, 0)
}

/// Notes that the site was reached, and says whether its wekufe is on.
#[inline(never)]
pub fn on(key: u32) -> bool {
    let Some(probe) = Probe::get() else { return false };
    probe.mark(key, layout::REACHED);
    // Threads may lose each other's counts: the guard needs only the order of magnitude.
    let steps = probe.at::<AtomicU64>(layout::STEPS);
    let count = steps.load(Relaxed) + 1;
    steps.store(count, Relaxed);
    if count > probe.at::<AtomicU64>(layout::MAX_STEPS).load(Relaxed) && count & (STEPS_PER_CLOCK - 1) == 0 {
        end_loop_if_late(probe);
    }
    let is_on = probe.marks(key).load(Relaxed) & layout::ON != 0;
    if is_on {
        probe.at::<AtomicU32>(layout::MARKS + layout::SLOT * key as usize + layout::RUNS).fetch_add(1, Relaxed);
    }
    is_on
}

#[cold]
fn end_loop_if_late(probe: Probe) {
    let mut now = [0; 2];
    // SAFETY: a timespec is two longs, the seconds and the nanoseconds.
    unsafe { clock_gettime(CLOCK_REALTIME, &mut now) };
    if now[0] as u64 * 1000 + now[1] as u64 / 1_000_000 < probe.at::<AtomicU64>(layout::NOT_BEFORE).load(Relaxed) {
        return;
    }
    // SAFETY: neither call has preconditions.
    unsafe {
        _ = probe.at::<AtomicU32>(layout::LOOPED).compare_exchange(0, getpid() as u32, Relaxed, Relaxed);
        _exit(1)
    }
}

/// Notes that a function was entered. Its key follows those of the sites.
#[inline(never)]
pub fn enter(key: u32) {
    mark(key, layout::REACHED);
}

/// The condition, inverted while the wekufe is on.
#[inline(never)]
pub fn flip(key: u32, condition: bool) -> bool {
    condition != on(key)
}

/// Notes whether the sides of a comparison are equal. Only primitives are
/// compared again, since another type's `eq` may have effects.
pub fn sides<L: PartialEq<R> + ?Sized, R: ?Sized>(key: u32, left: &L, right: &R) {
    if may_compare(key, type_name::<L>(), type_name::<R>()) && left == right {
        mark(key, layout::EQUAL);
    }
}

#[inline(never)]
fn may_compare(key: u32, left: &str, right: &str) -> bool {
    let Some(probe) = Probe::get() else { return false };
    if probe.at::<AtomicU32>(layout::ACTIVE).load(Relaxed) != 0 || probe.marks(key).load(Relaxed) != layout::REACHED {
        return false;
    }
    let are_primitive = !left.contains(':') && !right.contains(':');
    if !are_primitive {
        probe.mark(key, layout::UNSURE);
    }
    are_primitive
}

#[inline(never)]
fn mark(key: u32, bit: u8) {
    if let Some(probe) = Probe::get() {
        probe.mark(key, bit);
    }
}
