//! Rewrites a file so that each of its sites is behind the switch. No line changes its number.

use std::cmp::Reverse;
use std::ops::Range;

use crate::protocol::{Site, NO_SITE};
use crate::sites::{Form, Guard};

/// Longer code is not written twice: the copies would cost more to compile than a rebuild does.
const MAX_COPY_BYTES: usize = 2000;

pub struct Rewritten {
    pub text: String,
    pub places: Vec<Place>,
}

/// Where a site's rewrite lies in the new text.
pub struct Place {
    pub key: u32,
    pub whole: Range<usize>,
    /// The part that holds the wekufe's own code.
    pub opening: Range<usize>,
}

/// Text around a range of the source, and in place of one operator inside it.
struct Wrap {
    range: Range<usize>,
    /// Of two wraps around the same range, the one with the lower depth goes outside.
    depth: u8,
    before: String,
    inside: Option<(Range<usize>, String)>,
    after: String,
}

/// Drops each site's leading forms that cannot be written, and writes the first that can.
/// `loops` are the offsets of loop bodies. Each counts a step, so that the loop guard also ends a loop with no site.
/// `insertions` are further statements, with their offsets.
pub fn rewrite(source: &str, sites: Vec<&mut Site>, loops: &[usize], insertions: Vec<(usize, String)>) -> Rewritten {
    let mut wraps = Vec::from_iter(insertions.into_iter().map(|(at, text)| (NO_SITE, Wrap::insertion(at, text))));
    let mut guarded_arms = Vec::new();
    for site in sites {
        while let Some(form) = site.forms.first() {
            if let Some(written) = write(source, site, form, &mut guarded_arms) {
                wraps.extend(written.into_iter().map(|wrap| (site.key, wrap)));
                break;
            }
            site.forms.remove(0);
        }
    }
    wraps.extend(loops.iter().map(|&at| (NO_SITE, Wrap::insertion(at, format!("__kalku::on({NO_SITE}); ")))));
    wraps.sort_by_key(|(_, wrap)| (wrap.range.start, !wrap.range.is_empty(), Reverse(wrap.range.end), wrap.depth));

    // At one offset: wraps close, the innermost first; then others open; then an operator is replaced.
    let mut edits = Vec::new();
    for (index, (_, wrap)) in wraps.iter().enumerate() {
        let closing = if wrap.range.is_empty() { (1, index) } else { (0, usize::MAX - index) };
        edits.push((wrap.range.start, (1, index), wrap.range.start, &wrap.before, index));
        edits.extend(wrap.inside.iter().map(|(range, text)| (range.start, (2, index), range.end, text, index)));
        edits.push((wrap.range.end, closing, wrap.range.end, &wrap.after, index));
    }
    edits.sort_by_key(|&(start, order, ..)| (start, order));

    let mut places: Vec<Option<Place>> = wraps.iter().map(|_| None).collect();
    let (mut text, mut copied) = (String::new(), 0);
    for (start, _, end, new, index) in edits {
        text += &source[copied..start];
        copied = end;
        let written = text.len()..text.len() + new.len();
        text += new;
        let first = || Place { key: wraps[index].0, whole: written.clone(), opening: written.clone() };
        places[index].get_or_insert_with(first).whole.end = written.end;
    }
    text += &source[copied..];
    Rewritten { text, places: places.into_iter().flatten().filter(|place| place.key != NO_SITE).collect() }
}

impl Wrap {
    fn around(range: &Range<usize>, depth: u8, before: String, after: &str) -> Wrap {
        Wrap { range: range.clone(), depth, before, inside: None, after: after.to_owned() }
    }

    fn insertion(at: usize, text: String) -> Wrap {
        Wrap::around(&(at..at), 0, text, "")
    }

    fn operation(whole: &Range<usize>, before: String, operator: &Range<usize>, between: &str, after: &str) -> Wrap {
        Wrap { inside: Some((operator.clone(), between.to_owned())), ..Wrap::around(whole, 3, before, after) }
    }
}

fn write(source: &str, site: &Site, form: &Form, guarded_arms: &mut Vec<usize>) -> Option<Vec<Wrap>> {
    let on = format!("__kalku::on({})", site.key);
    let flip = format!("__kalku::flip({}, ", site.key);
    let wrap = match form {
        Form::Either { host } | Form::EitherCall { host } => {
            let copy = one_line(site.patched(source, host))?;
            Wrap::around(host, 1, format!("(if {on} {{ {copy} }} else {{ "), " })")
        }
        Form::Flip { condition } => Wrap::around(condition, 2, flip, ")"),
        Form::DropNot { whole } => {
            let after = format!(") {{ __v => if {on} {{ __v }} else {{ !__v }} }})");
            Wrap::operation(whole, "(match ".to_owned(), &(whole.start..whole.start + 1), "(", &after)
        }
        Form::Compare { whole, operator, new } => {
            let old = &source[operator.clone()];
            let note = old.starts_with(['<', '>']).then(|| format!("__kalku::sides({}, __l, __r); ", site.key));
            let note = note.unwrap_or_default();
            let choice = format!("if {on} {{ *__l {new} *__r }} else {{ {note}*__l {old} *__r }}");
            let after = format!(")) {{ (__l, __r) => {choice} }})");
            Wrap::operation(whole, "(match (&(".to_owned(), operator, "), &(", &after)
        }
        Form::Connect { whole, operator } if &source[operator.clone()] == "&&" => {
            Wrap::operation(whole, format!("(if {flip}"), operator, ") {", &format!(" }} else {{ {on} }})"))
        }
        Form::Connect { whole, operator } => {
            Wrap::operation(whole, format!("(if {flip}"), operator, &format!(") {{ !{on} }} else {{"), " })")
        }
        Form::DropArm { pattern, guard } => disable_arm(&on, pattern, guard.as_ref(), guarded_arms),
        Form::OtherArm { pattern, guard, body } => {
            let condition = guard.as_ref().map_or(String::new(), |guard| {
                let (open, close) = guard.brackets();
                format!("&& {open}{}{close}", &source[guard.range.clone()])
            });
            let arm = format!("{} if {on} {condition} => {},", site.patched(source, pattern), &source[body.clone()]);
            let copy = Wrap::insertion(pattern.start, one_line(arm)?);
            return Some(vec![copy, disable_arm(&on, pattern, guard.as_ref(), guarded_arms)]);
        }
        Form::Reach { at } => Wrap::insertion(*at, format!("{on}; ")),
    };
    Some(vec![wrap])
}

fn disable_arm(on: &str, pattern: &Range<usize>, guard: Option<&Guard>, guarded_arms: &mut Vec<usize>) -> Wrap {
    if let Some(guard) = guard {
        let (open, close) = guard.brackets();
        return Wrap::around(&guard.range, 0, format!(" !{on} && {open}"), close);
    }
    let joint = if guarded_arms.contains(&pattern.end) { "&&" } else { "if" };
    guarded_arms.push(pattern.end);
    Wrap::insertion(pattern.end, format!(" {joint} !{on}"))
}

/// The same code on one line, unless it is too long or a literal in it has a line break.
fn one_line(code: String) -> Option<String> {
    if code.len() > MAX_COPY_BYTES {
        return None;
    }
    let line = if code.contains('\n') { code.parse::<proc_macro2::TokenStream>().ok()?.to_string() } else { code };
    (!line.contains('\n')).then_some(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site(key: u32, range: Range<usize>, replacement: &str, forms: Vec<Form>) -> Site {
        Site { key, start: range.start, end: range.end, replacement: replacement.to_owned(), forms, ..Site::default() }
    }

    #[test]
    fn rewrites_nest_and_each_knows_its_span() {
        let mut flip = site(1, 3..7, "!(f(2))", vec![Form::Flip { condition: 3..7 }]);
        let mut literal = site(2, 5..6, "3", vec![Form::Either { host: 5..6 }]);
        let Rewritten { text, places } =
            rewrite("if f(2) { g }", vec![&mut literal, &mut flip], &[], vec![(0, "__kalku::enter(3); ".to_owned())]);
        let either = "(if __kalku::on(2) { 3 } else { 2 })";
        assert_eq!(text, format!("__kalku::enter(3); if __kalku::flip(1, f({either})) {{ g }}"));
        assert_eq!(Vec::from_iter(places.iter().map(|it| it.key)), [1, 2]);
        assert_eq!(&text[places[1].whole.clone()], either);
    }

    #[test]
    fn a_copy_that_would_add_a_line_gives_way_to_the_next_form() {
        let source = "f(1, \"a\nb\")";
        let mut literal = site(1, 2..3, "2", vec![Form::Either { host: 0..source.len() }, Form::Reach { at: 0 }]);
        assert_eq!(rewrite(source, vec![&mut literal], &[], Vec::new()).text, format!("__kalku::on(1); {source}"));
        assert_eq!(literal.forms.len(), 1);
    }
}
