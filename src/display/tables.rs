//! Tables, and the one of devices.

use comfy_table::{Table, presets};

pub fn table(header: &[&str]) -> Table {
    let mut table = Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED).set_header(header.iter());
    table
}

/// A table of this machine's devices, with the reason that any back end has none.
///
/// ```
/// assert!(arrhai::device_table().contains("cpu"));
/// ```
pub fn device_table() -> String {
    let mut table = table(&["device", "available", "description"]);
    for device in crate::backend::devices() {
        let available = if device.available { "yes" } else { "no" };
        table.add_row([&device.name, available, &device.description]);
    }
    table.to_string()
}
