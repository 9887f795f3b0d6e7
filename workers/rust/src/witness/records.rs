//! Reads the calls that `runtime/calls.rs` reported, and finds one whose outcome differs.

use std::collections::HashMap;

use super::functions::Function;
use super::values::Value;

#[derive(Clone, PartialEq)]
pub struct Call {
    /// The function's place among those of its file.
    pub function: usize,
    pub is_outermost: bool,
    /// It was seen to write nothing.
    pub is_quiet: bool,
    pub arguments: Vec<String>,
    /// The result and the arguments that it can change, or just `panics`.
    pub outcome: Vec<String>,
}

pub struct Difference {
    pub call: Call,
    pub original: String,
    pub changed: String,
    /// The results differ, and not only what the call did to an argument.
    pub in_result: bool,
}

pub fn read(stderr: &str, functions: &[Function]) -> Vec<Call> {
    let call = |line: &str| {
        let mut fields = line.strip_prefix("kalku call\t")?.split('\t');
        let function: usize = fields.next()?.parse().ok()?;
        let (is_outermost, is_quiet) = (fields.next()? == "0", fields.next()? == "true");
        let arguments = fields.by_ref().take(functions.get(function)?.parameters.len()).map(str::to_owned).collect();
        let outcome: Vec<String> = fields.map(str::to_owned).collect();
        (!outcome.is_empty()).then_some(Call { function, is_outermost, is_quiet, arguments, outcome })
    };
    stderr.lines().filter_map(call).collect()
}

/// A call is known by its function, its arguments, and how often those came before.
type Place<'a> = (usize, &'a [String], usize);

fn by_place(calls: &[Call]) -> Vec<(Place<'_>, &Call)> {
    let mut counts = HashMap::new();
    let mut places = Vec::new();
    for call in calls {
        let count = counts.entry((call.function, &call.arguments)).or_insert(0);
        *count += 1;
        places.push(((call.function, &call.arguments[..], *count), call));
    }
    places
}

/// The clearest difference between runs of one test: two without the wekufe, and one with it.
pub fn best(first: &[Call], again: &[Call], changed: &[Call], functions: &[Function]) -> Option<Difference> {
    let (again, changed) = (HashMap::<_, _>::from_iter(by_place(again)), HashMap::<_, _>::from_iter(by_place(changed)));
    let differences = by_place(first).into_iter().filter_map(|(place, call)| {
        let other = changed.get(&place).filter(|_| again.get(&place).is_some_and(|it| it.outcome == call.outcome))?;
        difference(call, other, &functions[call.function])
    });
    differences
        .min_by_key(|it| (!it.in_result, !it.call.is_outermost, it.call.arguments.concat().len() + it.original.len()))
}

fn difference(call: &Call, other: &Call, function: &Function) -> Option<Difference> {
    let at = call.outcome.iter().zip(&other.outcome).position(|(a, b)| differ(a, b))?;
    let phrase = |of: &Call| {
        let Some(&place) = at.checked_sub(1).and_then(|at| function.watched().get(at).copied()).as_ref() else {
            return of.outcome[0].clone();
        };
        let name = function.parameters[place].name.as_deref().unwrap_or_default();
        if of.outcome[at] == of.arguments[place] {
            format!("changes nothing in {name}")
        } else {
            format!("changes {name} to {}", of.outcome[at])
        }
    };
    // A method with a result may fill a cache in its receiver, which is no part of its outcome.
    let is_bookkeeping = phrase(call).contains(" self") && at > 0 && !["()", "Ok(())"].contains(&&*call.outcome[0]);
    (!is_bookkeeping).then(|| Difference {
        call: call.clone(),
        original: phrase(call),
        changed: phrase(other),
        in_result: at == 0,
    })
}

/// A hash table prints its entries in any order, so texts with one differ only if their characters do.
fn differ(a: &str, b: &str) -> bool {
    let sorted = |text: &str| {
        let mut bytes = text.as_bytes().to_vec();
        bytes.sort_unstable();
        bytes
    };
    let has_table = a.match_indices('{').any(|(at, _)| !a[at + 1..].starts_with(' '));
    a != b && !(has_table && sorted(a) == sorted(b))
}

impl Call {
    pub fn panics(&self) -> bool {
        self.outcome[0] == "panics"
    }

    /// As source text, as far as its arguments allow. A function is named from `path` on.
    pub fn source(&self, function: &Function, path: &[String]) -> String {
        let written = self.arguments.iter().zip(&function.parameters).filter(|(_, it)| !it.is_receiver());
        let written =
            written.map(|(text, it)| Value::parse(text).map_or(text.clone(), |value| value.source(&it.declared)));
        let start = match function.parameters.first() {
            Some(first) if first.is_receiver() => format!("{}.", self.arguments[0]),
            _ => String::from_iter(path.iter().map(|name| format!("{name}::"))),
        };
        format!("{start}{}({})", function.name, Vec::from_iter(written).join(", "))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn order_counts_except_in_hash_tables() {
        assert!(!super::differ("S { a: {1, 2} }", "S { a: {2, 1} }"));
        assert!(super::differ("S { a: [1, 2] }", "S { a: [2, 1] }"));
    }
}
