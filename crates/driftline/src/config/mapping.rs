//! How tables with other names and units become a frame's.

use std::collections::BTreeMap;
use std::path::Path;

use driftline_io::{Conversion, Recipe, Tables};
use toml::{Table, Value};

use super::ConfigError;
use super::source::Source;
use crate::frame::{Kind, Quantity};

const VERSION: i64 = 1;

/// Each unit, what it measures, and the factor and divisor that lead to ours.
const UNITS: [(&str, Quantity, f64, f64); 13] = [
    ("m", Quantity::Length, 100.0, 1.0),
    ("cm", Quantity::Length, 1.0, 1.0),
    ("mm", Quantity::Length, 1.0, 10.0),
    ("um", Quantity::Length, 1.0, 1e4),
    ("s", Quantity::Time, 1e6, 1.0),
    ("ms", Quantity::Time, 1e3, 1.0),
    ("us", Quantity::Time, 1.0, 1.0),
    ("ns", Quantity::Time, 1.0, 1e3),
    ("ps", Quantity::Time, 1.0, 1e6),
    ("TeV", Quantity::Energy, 1e3, 1.0),
    ("GeV", Quantity::Energy, 1.0, 1.0),
    ("MeV", Quantity::Energy, 1.0, 1e3),
    ("keV", Quantity::Energy, 1.0, 1e6),
];

/// Says which tree, file or table holds each of a frame's tables, under which column names and in which units.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mapping {
    pub(crate) recipes: BTreeMap<String, Recipe>,
    text: String,
}

/// A dotted key, and what is wrong with it.
type Fault = (String, String);

impl Mapping {
    /// Reads a mapping file.
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        let text = super::source::read_text(file).map_err(|cause| ConfigError::at(file.display(), cause))?;
        // As after a failed copy. It would leave the units as they are, without a word.
        if text.is_empty() {
            return Err(ConfigError::at(file.display(), "the file is empty"));
        }
        Self::parse(&file.display().to_string(), text)
    }

    /// From the text of one.
    pub fn from_toml(text: &str) -> Result<Self, ConfigError> {
        Self::parse("<mapping>", text.to_owned())
    }

    /// The text that it was read from.
    pub fn to_toml(&self) -> String {
        self.text.clone()
    }

    /// These tables as a frame's.
    pub fn apply(&self, tables: Tables) -> Tables {
        tables.with_recipes(&self.recipes)
    }

    fn parse(label: &str, text: String) -> Result<Self, ConfigError> {
        let source = Source::of_text(label, text.clone());
        let place = |(key, cause): Fault| ConfigError::at(source.place_of(&key), format!("{key}: {cause}"));
        Ok(Self { recipes: recipes(&source.table()?).map_err(place)?, text })
    }
}

fn recipes(file: &Table) -> Result<BTreeMap<String, Recipe>, Fault> {
    if let Some(version) = file.get("version").filter(|version| version.as_integer() != Some(VERSION)) {
        return Err(("version".into(), format!("is {version}, but this Driftline reads version {VERSION}")));
    }
    let mut recipes = BTreeMap::new();
    for (name, keys) in file.iter().filter(|(name, _)| *name != "version") {
        let kind = Kind::ALL.iter().find(|kind| kind.table().eq_ignore_ascii_case(name));
        let (Some(&kind), Some(keys)) = (kind, keys.as_table()) else {
            let tables: Vec<_> = Kind::ALL.iter().map(|kind| format!("[{}]", kind.table())).collect();
            return Err((name.clone(), format!("is none of a frame's tables: {}", tables.join(", "))));
        };
        let recipe = recipe(kind, keys).map_err(|(key, cause)| (format!("{name}.{key}"), cause))?;
        if recipes.insert(kind.table().to_owned(), recipe).is_some() {
            return Err((name.clone(), "is there twice".into()));
        }
    }
    Ok(recipes)
}

fn recipe(kind: Kind, keys: &Table) -> Result<Recipe, Fault> {
    let (mut recipe, mut with_unit, mut lengths) = (Recipe::default(), Vec::new(), None);
    let columns = kind.mappable();
    for (key, value) in keys {
        let fault = |cause| (key.clone(), cause);
        match key.to_lowercase().as_str() {
            "source" => recipe.source = Some(text(value).map_err(fault)?),
            "keep" => recipe.keep = keep(value).map_err(fault)?,
            "unit" => lengths = Some(unit(value, Some(Quantity::Length)).map_err(fault)?),
            name => {
                let known = || format!("is not source, unit, keep or a column: {}", columns.join(", "));
                let name = *columns.iter().find(|column| **column == name).ok_or_else(|| fault(known()))?;
                if recipe.columns.iter().any(|conversion| conversion.name == name) {
                    return Err(fault("is there twice".into()));
                }
                recipe.columns.push(conversion(name, kind.quantity(name), value).map_err(fault)?);
                with_unit.extend(value.get("unit").map(|_| name));
            }
        }
    }
    let Some((times, over)) = lengths else { return Ok(recipe) };
    let is_length = |name: &&str| kind.quantity(name) == Some(Quantity::Length);
    if !columns.iter().any(is_length) {
        return Err(("unit".into(), "is for lengths, and this table has none".into()));
    }
    for name in columns.into_iter().filter(is_length).filter(|name| !with_unit.contains(name)) {
        match recipe.columns.iter_mut().find(|conversion| conversion.name == name) {
            Some(conversion) => (conversion.times, conversion.over) = (conversion.times * times, over),
            None => {
                recipe.columns.push(Conversion { times, over, is_optional: true, ..Conversion::none(name) })
            }
        }
    }
    Ok(recipe)
}

fn conversion(name: &'static str, quantity: Option<Quantity>, value: &Value) -> Result<Conversion, String> {
    let mut conversion = Conversion::none(name);
    let keys = match value {
        Value::String(from) => return Ok(Conversion { from: Some(from.clone()), ..conversion }),
        Value::Boolean(false) => return Ok(Conversion { from: None, ..conversion }),
        Value::Table(keys) => keys,
        other => {
            return Err(format!("must be a column's name, {{ from = .., unit = .. }} or false, not {other}"));
        }
    };
    for (key, value) in keys {
        let wrong = |what| format!("`{key}` must be {what}, not {value}");
        match key.as_str() {
            "from" => conversion.from = Some(text(value)?),
            "unit" => {
                let (times, over) = unit(value, quantity)?;
                (conversion.times, conversion.over) = (conversion.times * times, over);
            }
            "first" => conversion.first = value.as_integer().ok_or_else(|| wrong("a whole number"))?,
            "scale" => {
                let scale = value.as_float().or(value.as_integer().map(|scale| scale as f64));
                conversion.times *=
                    scale.filter(|scale| scale.is_normal()).ok_or_else(|| wrong("a factor"))?;
            }
            _ => return Err(format!("`{key}` is not from, unit, scale or first")),
        }
    }
    Ok(conversion)
}

fn text(value: &Value) -> Result<String, String> {
    value.as_str().map(str::to_owned).ok_or_else(|| format!("{value} must be text in quotes"))
}

/// The factor and divisor.
fn unit(value: &Value, quantity: Option<Quantity>) -> Result<(f64, f64), String> {
    let quantity = quantity.ok_or("takes no unit; `scale` multiplies it by any factor")?;
    let (name, units) =
        (text(value)?.replace(['µ', 'μ'], "u"), UNITS.iter().filter(|unit| unit.1 == quantity));
    let found = units.clone().find(|unit| unit.0.eq_ignore_ascii_case(name.trim()));
    let known = || format!("{value} is none of {}", units.map(|unit| unit.0).collect::<Vec<_>>().join(", "));
    found.map(|&(.., times, over)| (times, over)).ok_or_else(known)
}

fn keep(value: &Value) -> Result<Vec<(String, Vec<i64>)>, String> {
    let number = |value: &Value| value.as_integer().or(value.as_bool().map(i64::from));
    let choice = |(column, values): (&String, &Value)| {
        let values = values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
        Some((column.clone(), values.iter().map(number).collect::<Option<_>>()?))
    };
    let choices = value.as_table().and_then(|columns| columns.iter().map(choice).collect());
    choices.ok_or_else(|| "must give whole numbers by column, such as { detector = [0, 1] }".into())
}
