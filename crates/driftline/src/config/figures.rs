//! Figures in messages about a detector.

/// Few solenoids around a tracker are stronger, in tesla.
pub(crate) const STRONGEST_FIELD: f32 = 4.0;

/// With four significant digits.
pub(crate) fn rounded(value: f32) -> f32 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

/// The least and the greatest, as text.
pub(crate) fn span(values: impl IntoIterator<Item = f32>) -> String {
    let widen = |(least, most): (f32, f32), value: f32| (least.min(value), most.max(value));
    let (least, most) = values.into_iter().map(rounded).fold((f32::INFINITY, f32::NEG_INFINITY), widen);
    if least == most { least.to_string() } else { format!("{least} to {most}") }
}
