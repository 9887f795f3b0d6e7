//! The sites of `return`.

use syn::{Expr, GenericArgument, PathArguments, Type};

use super::expressions::is_compound;
use super::{Finder, Form};

const INTEGERS: [&str; 12] = ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];
const COLLECTIONS: [&str; 7] = ["String", "Vec", "VecDeque", "HashMap", "HashSet", "BTreeMap", "BTreeSet"];

/// Walks a value that its function returns, and proposes an empty one if it has no other site.
pub(super) fn walk_returned(finder: &mut Finder, value: &Expr, walk: impl FnOnce(&mut Finder)) {
    let before = finder.proposed;
    walk(finder);
    let (range, Some(empty)) = (finder.range(value), finder.context.empty_result.clone()) else { return };
    let text = finder.text(&range);
    let is_empty = text == empty || ["vec![]", "Default::default()"].contains(&text) || text.ends_with("::new()");
    let diverges = matches!(value, Expr::Return(_))
        || ["panic!", "todo!", "unimplemented!", "unreachable!"].iter().any(|it| text.starts_with(it));
    if finder.proposed == before && !is_empty && !diverges && !is_compound(value) {
        finder.scoped(|finder| {
            if finder.context.statement.end != range.end {
                finder.context.statement = range.clone();
            }
            finder.add("return", range.clone(), empty, Some(Form::Either { host: range }));
        });
    }
}

/// The source text of a type's zero or empty value, for the types whose name tells it.
pub(super) fn empty_value(declared: &Type) -> Option<String> {
    let last = match declared {
        Type::Tuple(it) if it.elems.is_empty() => return Some("()".to_owned()),
        Type::Reference(it) if it.mutability.is_none() => {
            return match &*it.elem {
                Type::Slice(_) => Some("&[]".to_owned()),
                Type::Path(name) if name.path.is_ident("str") => Some("\"\"".to_owned()),
                _ => None,
            }
        }
        Type::Path(it) => it.path.segments.last()?,
        _ => return None,
    };
    Some(match last.ident.to_string().as_str() {
        "bool" => "false".to_owned(),
        "f32" | "f64" => "0.0".to_owned(),
        "Option" => "None".to_owned(),
        name if INTEGERS.contains(&name) => "0".to_owned(),
        name if COLLECTIONS.contains(&name) => "Default::default()".to_owned(),
        "Result" => {
            let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
            let GenericArgument::Type(value) = arguments.args.first()? else { return None };
            format!("Ok({})", empty_value(value)?)
        }
        _ => return None,
    })
}
