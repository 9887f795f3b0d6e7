//! The crate through which functions report their calls while a witness is sought. `witness/records.rs` reads them.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Debug, Write as _};
use std::io::Write as _;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::OnceLock;

const MAX_TEXT: usize = 2000;
const MAX_LOOKS: usize = 5000;

static LOOKS: AtomicUsize = AtomicUsize::new(0);
static VARYING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// How often this thread has entered the site's function.
    static ENTRIES: Cell<usize> = const { Cell::new(0) };
    /// Set while values are printed, which may call functions that must not be recorded.
    static LOOKING: Cell<bool> = const { Cell::new(false) };
    /// Held back until the outermost call ends, so that writing them is not taken for an effect of that call.
    static RECORDS: RefCell<String> = const { RefCell::new(String::new()) };
}

/// The text of any value: its `Debug` form if it has one, and else its type.
#[macro_export]
macro_rules! show {
    ($value:expr) => {{
        use $crate::{Opaque, Printable};
        (&$crate::Shown(&$value)).kalku_text()
    }};
}

pub struct Shown<'a, T>(pub &'a T);

pub trait Printable {
    fn kalku_text(&self) -> String;
}

/// Method lookup gets to this trait only where the other does not apply.
pub trait Opaque {
    fn kalku_text(&self) -> String;
}

impl<T: Debug> Printable for Shown<'_, T> {
    fn kalku_text(&self) -> String {
        let mut text = Bounded(String::new());
        match write!(text, "{:?}", self.0) {
            Ok(()) => text.0.replace('\n', "\\n").replace('\t', "\\t"),
            Err(_) => type_of::<T>(),
        }
    }
}

impl<T> Opaque for &Shown<'_, T> {
    fn kalku_text(&self) -> String {
        type_of::<T>()
    }
}

fn type_of<T>() -> String {
    let name = std::any::type_name::<T>().split('<').next().unwrap_or_default();
    format!("<{}>", name.rsplit("::").next().unwrap_or(name))
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_TEXT {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

/// A call that has not ended.
pub struct Call {
    function: usize,
    arguments: Option<String>,
    outcome: String,
    entries_before: usize,
    writes_before: Option<u64>,
}

fn number_in(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok()
}

/// How many system calls this thread has written with.
fn writes() -> Option<u64> {
    let counts = std::fs::read_to_string("/proc/thread-self/io").ok()?;
    counts.lines().find_map(|line| line.strip_prefix("syscw: "))?.parse().ok()
}

fn look<const N: usize>(texts: impl FnOnce() -> [String; N]) -> String {
    LOOKING.set(true);
    let texts = texts();
    LOOKING.set(false);
    texts.map(|text| format!("\t{text}")).concat()
}

pub fn enter<const N: usize>(function: usize, arguments: impl FnOnce() -> [String; N]) -> Call {
    static SITE: OnceLock<Option<usize>> = OnceLock::new();
    let holds_site = *SITE.get_or_init(|| number_in("KALKU_RUST_FUNCTION")) == Some(function) && !LOOKING.get();
    let is_outermost = DEPTH.replace(DEPTH.get() + 1) == 0;
    let is_wanted = (is_outermost || holds_site && !VARYING.load(Relaxed)) && LOOKS.fetch_add(1, Relaxed) < MAX_LOOKS;
    Call {
        function,
        arguments: is_wanted.then(|| look(arguments)),
        outcome: "\tpanics".to_owned(),
        entries_before: ENTRIES.replace(ENTRIES.get() + usize::from(holds_site)),
        writes_before: is_wanted.then(writes).flatten(),
    }
}

/// Makes a closure one that is called once, and so may return what it has borrowed.
pub fn once<R>(body: impl FnOnce() -> R) -> R {
    body()
}

impl Call {
    /// The texts are those of the result, and then of the arguments that the function can change.
    pub fn exit<const N: usize>(mut self, outcome: impl FnOnce() -> [String; N]) {
        if self.arguments.is_some() {
            self.outcome = look(outcome);
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let depth = DEPTH.get() - 1;
        DEPTH.set(depth);
        // The thread's own destructors may call a function after the records are gone.
        _ = RECORDS.try_with(|records| {
            let mut records = records.borrow_mut();
            if let (Some(arguments), true) = (&self.arguments, ENTRIES.get() > self.entries_before) {
                let is_quiet = self.writes_before.is_some() && self.writes_before == writes();
                _ = writeln!(
                    records,
                    "\nkalku call\t{}\t{depth}\t{is_quiet}{arguments}{}",
                    self.function, self.outcome
                );
            }
            if depth == 0 && !records.is_empty() {
                _ = std::io::stderr().write_all(std::mem::take(&mut *records).as_bytes());
            }
        });
    }
}

/// The words of one input: a number as it is, a text in hexadecimal, and a list as its length and then its items.
pub struct Input<'a>(std::str::Split<'a, char>);

impl Input<'_> {
    pub fn take<T: Plain>(&mut self) -> Option<T> {
        T::read(self)
    }
}

/// Data that can be made from an input.
pub trait Plain: Sized {
    fn read(input: &mut Input) -> Option<Self>;
}

macro_rules! parsed {
    ($($name:ty)*) => {$(
        impl Plain for $name {
            fn read(input: &mut Input) -> Option<Self> {
                input.0.next()?.parse().ok()
            }
        }
    )*};
}
parsed!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool);

impl Plain for String {
    fn read(input: &mut Input) -> Option<Self> {
        let digits = input.0.next()?;
        let bytes = (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).ok());
        String::from_utf8(bytes.collect::<Option<_>>()?).ok()
    }
}

impl Plain for char {
    fn read(input: &mut Input) -> Option<Self> {
        String::read(input)?.parse().ok()
    }
}

impl Plain for &str {
    fn read(input: &mut Input) -> Option<Self> {
        Some(String::read(input)?.leak())
    }
}

impl<T: Plain> Plain for Vec<T> {
    fn read(input: &mut Input) -> Option<Self> {
        (0..usize::read(input)?).map(|_| T::read(input)).collect()
    }
}

impl<T: Plain> Plain for &[T] {
    fn read(input: &mut Input) -> Option<Self> {
        Some(Vec::read(input)?.leak())
    }
}

/// If this is the function to vary, calls it with each of the worker's inputs, and ends the process.
pub fn vary(function: usize, call: impl Fn(&mut Input) -> Option<()>) {
    static VARIED: OnceLock<Option<usize>> = OnceLock::new();
    if *VARIED.get_or_init(|| number_in("KALKU_RUST_VARIED")) != Some(function) || VARYING.swap(true, Relaxed) {
        return;
    }
    DEPTH.set(0);
    RECORDS.take();
    LOOKS.store(0, Relaxed);
    _ = std::io::stderr().write_all(b"\nkalku varies\n");
    let inputs = std::env::var_os("KALKU_RUST_INPUTS").and_then(|path| std::fs::read_to_string(path).ok());
    for line in inputs.unwrap_or_default().lines() {
        _ = catch_unwind(AssertUnwindSafe(|| call(&mut Input(line.split(' ')))));
    }
    std::process::exit(0);
}
