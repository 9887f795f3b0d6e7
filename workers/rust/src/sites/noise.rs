//! The noise rules: code whose survivors nobody would write a test for.

pub fn is_generated(source: &str) -> bool {
    let mut comments = source.lines().take(5).map(|line| line.trim_start_matches('\u{feff}'));
    comments.any(|line| {
        let is_plain_comment = (line.starts_with("//") || line.starts_with("/*")) && !line.starts_with("///");
        let line = line.to_lowercase();
        let says_so = ["@generated", "automatically generated"].iter().any(|words| line.contains(words));
        is_plain_comment && (says_so || line.contains("generated") && line.contains("do not edit"))
    })
}

/// The rule that covers all of a macro's arguments.
pub fn of_macro(name: &str) -> Option<&'static str> {
    match name.strip_suffix("_span").unwrap_or(name) {
        "trace" | "debug" | "info" | "warn" | "error" | "log" | "event" | "span" | "eprint" | "eprintln" => {
            Some("logging")
        }
        "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => Some("debug-assertion"),
        _ => None,
    }
}

/// The index from which a macro's arguments are only the text of a failure.
pub fn first_message_argument(name: &str) -> Option<usize> {
    match name {
        "panic" | "unreachable" | "todo" | "unimplemented" | "bail" | "anyhow" | "eyre" | "format_err" => Some(0),
        "assert" | "ensure" => Some(1),
        "assert_eq" | "assert_ne" => Some(2),
        _ => None,
    }
}

fn last_name(call: &str) -> &str {
    call.rsplit(['.', ':']).next().unwrap_or(call)
}

/// The rule that covers all arguments of a function or method.
pub fn of_call(call: &str) -> Option<&'static str> {
    let name = last_name(call);
    let is_hint = name.starts_with("with_capacity")
        || ["reserve", "reserve_exact", "try_reserve", "try_reserve_exact", "shrink_to"].contains(&name);
    is_hint.then_some("capacity")
}

/// Whether the strings among a call's arguments are the text of an error.
pub fn takes_a_message(call: &str) -> bool {
    let wrappers =
        ["Err", "expect", "expect_err", "context", "with_context", "wrap_err", "ok_or", "ok_or_else", "map_err"];
    wrappers.contains(&last_name(call)) || call.split("::").any(is_error_type)
}

/// Whether the strings in an `impl` of this trait for this type are the text of an error.
pub fn is_error_text(implemented: &str, type_name: &str) -> bool {
    implemented == "Error" || matches!(implemented, "Display" | "Debug") && is_error_type(type_name)
}

fn is_error_type(name: &str) -> bool {
    name.ends_with("Error") || name.ends_with("ErrorKind")
}
