use super::*;

fn found(source: &str) -> Found {
    let spells = &SPELLS.map(str::to_owned)[..5];
    find_in(source, "lib.rs", &Cfg::new("unix"), spells, None).unwrap()
}

/// Each site as `original -> replacement`.
fn sites(source: &str) -> Vec<String> {
    found(source).sites.iter().map(|it| format!("{} -> {}", &source[it.start..it.end], it.replacement)).collect()
}

/// The text of each unmeasured part.
fn unmeasured(source: &str) -> Vec<&str> {
    found(source).skipped.into_iter().map(|entry| &source[entry.part.unwrap()]).collect()
}

#[test]
fn offsets_count_bytes_after_a_byte_order_mark_and_accents() {
    assert_eq!(sites("\u{feff}// ñandú\r\nfn f(a: u8) -> bool { a >= 7 }"), [">= -> >", "7 -> 8"]);
}

#[test]
fn a_swapped_operator_keeps_its_operands() {
    assert_eq!(sites("fn f() { a && b && c; }"), ["&& -> ||", "a && b -> (a || b)"]);
    assert_eq!(sites("fn f() { a as u8 <= b; }"), ["a as u8 <= -> (a as u8) <"]);
}

#[test]
fn a_number_is_raised_only_where_its_type_has_room() {
    assert_eq!(sites("fn f() { (255u8, 127i8, 0x10, 1_0_u8, 0.5); }"), ["1_0_u8 -> 11_u8", "0.5 -> 1.5"]);
}

#[test]
fn code_that_a_cfg_leaves_out_is_unmeasured_where_it_would_have_sites() {
    let source = "
        #[cfg(windows)] fn plain(a: u8) -> u8 { a + a }
        #[cfg(windows)] mod gated { const A: u8 = 1; #[test] fn t() { 9; } }
        enum E { #[cfg(windows)] A = 2 }
        fn f() {
            #[cfg(windows)] let a = 3;
            S { #[cfg(windows)] a: 4 };
            match a { #[cfg(windows)] A => 5, B => b }
            #[cfg(windows)] loop { debug!(\"{}\", 9); a.expect(\"text\"); 6; }
        }";
    assert_eq!(unmeasured(source), ["1", "2", "3", "4", "5", "6"]);
    let found = found(source);
    assert_eq!((found.sites.len(), found.loops.len(), found.units.len()), (0, 0, 1));
}

#[test]
fn macro_input_is_unmeasured_where_it_has_something_to_change() {
    let source = "
        macro_rules! plain { ($t:ty) => { /** Text. */ impl<T> A for Vec<$t> { fn f() -> u8 { panic!(\"no\") } } }; }
        macro_rules! twice { ($n:expr) => { $n * 2 }; }
        proptest! { #[test] fn t(a in 0..9) { assert!(a < 9) } }
        fn f() { rules! { when v > limit, unless !done } }
        const NAME: &str = concat!(\"v\", env!(\"VERSION\"));";
    assert_eq!(unmeasured(source), ["2", ">", "!", "\"v\""]);
}

#[test]
fn the_code_in_branches_and_streams_has_sites() {
    let source = "fn f() {
        select! { biased; Some(9) = next(1), if open => { a > b } (x, y) = pair => 2, else => 3 }
        select! { recv(after(4)) -> _ => 5, default(wait) => {} }
        stream! { let a = 6; yield a; }
    }";
    let want = ["1 -> 2", "open -> !(open)", "> -> >=", "2 -> 3", "3 -> 4", "4 -> 5", "5 -> 6", "6 -> 7"];
    assert_eq!(sites(source), want);
    assert_eq!(unmeasured(source), ["9"]);
}

#[test]
fn sites_in_branches_are_numbered_apart_from_their_function() {
    let sites = found("fn f() { select! { _ = a => 1 } 1 }").sites;
    assert_eq!(Vec::from_iter(sites.iter().map(|it| &it.enclosing)), ["f::select!", "f"]);
}

#[test]
fn values_in_attributes_are_unmeasured_unless_they_are_for_the_compiler() {
    let source = "
        /// Text.
        #[derive(Validate)] #[repr(align(8))] #[deprecated(note = \"old\")]
        struct S { #[validate(range(min = 18))] age: u8, #[cfg(test)] #[a(9)] b: u8 }
        enum E { #[error(\"bad\")] A, #[cfg_attr(windows, serde(rename = \"b\"))] B { #[default = 3] c: u8 } }
        #[get(\"/\")] fn f(#[limit(4)] a: u8) {}";
    assert_eq!(unmeasured(source), ["18", "\"b\"", "3", "\"/\"", "4"]);
}

#[test]
fn computed_discriminants_are_unmeasured() {
    assert_eq!(unmeasured("enum E { A = 1 << B, C }"), ["1"]);
    assert_eq!(sites("enum E { A = 1, B = 2 }"), ["2 -> 3"]);
}

#[test]
fn a_site_names_its_declaration_and_the_comparison_that_it_repeats() {
    let source = "impl A { #[inline] fn f() { if a != b {} if a < b {} } }";
    let text = |[start, end]: [usize; 2]| &source[start..end];
    let sites = found(source).sites;
    assert_eq!(Vec::from_iter(sites.iter().map(|it| it.same_as.map(text))), [Some("!="), None, None, None]);
    assert_eq!(text(sites[0].declaration), "#[inline] fn f() { if a != b {} if a < b {} }");
}
