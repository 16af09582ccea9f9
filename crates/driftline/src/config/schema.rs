//! The keys of a detector file, read from the structs that declare them, so that a field's doc comment is
//! the one place where a setting is explained.

use std::sync::LazyLock;

use syn::{
    Attribute, Expr, ExprLit, Field, GenericArgument, Item, ItemStruct, Lit, Meta, PathArguments, Type,
};

/// The text of the structs that [`Document`](super::Document) is made of, by crate.
///
/// A new section is a field of `Document` and, if its struct is in a new file, one line here. Each of its
/// fields needs a doc comment. That of a real number says "in cm" or another of `listing::UNITS`, or "no unit"
/// or another of `listing::tests::PURE_NUMBERS`; that of an `Option` ends with "Default: ...".
const TEXTS: &[(&str, &[&str])] = &[
    ("driftline", &[include_str!("document.rs"), include_str!("calibration.rs"), include_str!("tables.rs")]),
    ("driftline_detector", driftline_detector::SETTINGS_TEXT),
    ("driftline_tpc", driftline_tpc::SETTINGS_TEXT),
    ("driftline_its", driftline_its::SETTINGS_TEXT),
    ("driftline_matching", driftline_matching::SETTINGS_TEXT),
    ("driftline_vertex", driftline_vertex::SETTINGS_TEXT),
    ("driftline_trd", driftline_trd::SETTINGS_TEXT),
    ("driftline_calo", driftline_calo::SETTINGS_TEXT),
    ("driftline_compress", driftline_compress::SETTINGS_TEXT),
];

/// Stands for the number of a list's entry in a dotted key.
pub(super) const ENTRY: &str = "N";

/// The keys at the top of a file.
pub(super) static ROOT: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let items_of = |&(home, texts): &(&'static str, &'static [&'static str])| {
        let items = texts.iter().flat_map(|text| syn::parse_file(text).expect("rustc has parsed it").items);
        items.map(move |item| (home, item))
    };
    let items = Items(TEXTS.iter().flat_map(items_of).collect());
    let Some((home, Item::Struct(root))) = items.find("driftline", "Document") else { unreachable!() };
    items.keys(home, root, "")
});

pub(super) struct Key {
    pub name: String,
    /// Dotted, such as `tpc.rows.N.pitch`.
    pub path: String,
    pub doc: String,
    pub kind: Kind,
    /// Whether it is a list of such values.
    pub is_list: bool,
    /// The length of a list that has a fixed one.
    pub length: Option<usize>,
    /// Whether a table without it cannot be read.
    pub is_required: bool,
}

pub(super) enum Kind {
    Real,
    Whole,
    WholeOrList,
    Switch,
    Text,
    Choice(Vec<String>),
    Table(Vec<Key>),
}

impl Key {
    /// Those within it, if it is a table.
    pub fn keys(&self) -> Option<&[Key]> {
        if let Kind::Table(keys) = &self.kind { Some(keys) } else { None }
    }

    /// The line that starts it in a file, if it is a table.
    pub fn header(&self) -> String {
        let name = self.path.replace(&format!(".{ENTRY}"), "");
        if self.is_list { format!("[[{name}]]") } else { format!("[{name}]") }
    }
}

/// Every key and table, in the order of their declaration, each with the table that holds it.
pub(super) fn all() -> Vec<(Option<&'static Key>, &'static Key)> {
    let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(ROOT.iter().rev().map(|key| (None, key))));
    while let Some((table, key)) = waiting.pop() {
        found.push((table, key));
        waiting.extend(key.keys().unwrap_or_default().iter().rev().map(|inner| (Some(key), inner)));
    }
    found
}

/// Each with its crate.
struct Items(Vec<(&'static str, Item)>);

impl Items {
    /// The type of this name in the crate `home`, or else in any.
    fn find(&self, home: &str, name: &str) -> Option<(&'static str, &Item)> {
        let named = self.0.iter().filter(|(_, item)| match item {
            Item::Struct(item) => item.ident == name,
            Item::Enum(item) => item.ident == name,
            _ => false,
        });
        named.min_by_key(|(own, _)| *own != home).map(|(own, item)| (*own, item))
    }

    fn keys(&self, home: &str, table: &ItemStruct, prefix: &str) -> Vec<Key> {
        let key = |field: &Field| {
            let name = field.ident.as_ref().expect("a table's fields have names").to_string();
            let mut key = Key {
                path: format!("{prefix}{name}"),
                name,
                doc: doc(&field.attrs),
                kind: Kind::Text,
                is_list: false,
                length: None,
                is_required: !has_serde(&table.attrs, "default") && !has_serde(&field.attrs, "default"),
            };
            self.take_type(home, &field.ty, &mut key);
            key
        };
        table.fields.iter().filter(|field| !has_serde(&field.attrs, "skip")).map(key).collect()
    }

    fn take_type(&self, home: &str, of: &Type, key: &mut Key) {
        let segments = match of {
            Type::Path(of) => &of.path.segments,
            Type::Array(array) => {
                key.is_list = true;
                if let Expr::Lit(ExprLit { lit: Lit::Int(length), .. }) = &array.len {
                    key.length = length.base10_parse().ok();
                }
                return self.take_type(home, &array.elem, key);
            }
            _ => panic!("{} has a type that no setting had before", key.path),
        };
        let last = &segments[segments.len() - 1];
        let name = last.ident.to_string();
        if let PathArguments::AngleBracketed(wrapped) = &last.arguments
            && let Some(GenericArgument::Type(inner)) = wrapped.args.first()
        {
            key.is_list |= name == "Vec";
            key.is_required &= name != "Option";
            return self.take_type(home, inner, key);
        }
        let home = if segments.len() > 1 { &segments[0].ident.to_string() } else { home };
        key.kind = match (name.as_str(), self.find(home, &name)) {
            ("f32" | "f64", _) => Kind::Real,
            ("u8" | "u16" | "u32" | "u64" | "i32" | "i64" | "usize" | "Version", _) => Kind::Whole,
            ("Pads", _) => Kind::WholeOrList,
            ("bool", _) => Kind::Switch,
            ("String" | "PathBuf", _) => Kind::Text,
            (_, Some((_, Item::Enum(choice)))) => {
                Kind::Choice(choice.variants.iter().map(|one| one.ident.to_string().to_lowercase()).collect())
            }
            (_, Some((home, Item::Struct(table)))) => {
                let entry = if key.is_list { format!("{ENTRY}.") } else { String::new() };
                Kind::Table(self.keys(home, table, &format!("{}.{entry}", key.path)))
            }
            _ => panic!("{}: add the file that declares `{name}` to TEXTS in {}", key.path, file!()),
        };
    }
}

fn doc(attributes: &[Attribute]) -> String {
    let line = |attribute: &Attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
        _ => None,
    };
    attributes.iter().filter_map(line).collect::<Vec<_>>().join(" ")
}

fn has_serde(attributes: &[Attribute], option: &str) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) if list.path.is_ident("serde") => {
            list.tokens.to_string().split([',', ' ']).any(|word| word == option)
        }
        _ => false,
    })
}
