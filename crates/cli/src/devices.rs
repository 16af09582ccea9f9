//! `driftline devices`.

use crate::{Result, text};

pub fn list(json: bool) -> Result<String> {
    let devices = driftline::devices();
    if json {
        return Ok(serde_json::to_string_pretty(&devices)?);
    }
    let mut rows = vec![["Back end", "Memory", "Units", "Device"].map(String::from)];
    rows.extend(devices.into_iter().map(|device| {
        [
            device.index.map_or(device.backend.clone(), |index| format!("{}:{index}", device.backend)),
            device.memory_bytes.map_or(String::new(), text::bytes),
            device.compute_units.map_or(String::new(), |units| units.to_string()),
            device.name.unwrap_or_else(|| format!("absent: {}", device.reason.unwrap_or_default())),
        ]
    }));
    Ok(text::table(&rows, 4))
}
