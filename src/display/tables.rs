//! The tables of devices and of memory.

use std::fmt::Write;

use comfy_table::{Table, presets};
use rustc_hash::FxHashMap;

use crate::array::Array;
use crate::error::Result;
use crate::runtime::Workspace;

fn table(header: &[&str]) -> Table {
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

/// A row for each named array, then each device's totals.
pub fn memory_table(workspace: &Workspace, arrays: &[(String, Array)]) -> Result<String> {
    let runtimes = workspace.runtimes();
    runtimes.iter().try_for_each(|runtime| runtime.look())?;

    let mut table = table(&["variable", "dtype", "shape", "device", "bytes", "state", "line"]);
    // A buffer goes under the name of the first array that is the whole of it, if there is one.
    let mut owners = FxHashMap::default();
    for is_slice in [false, true] {
        for (name, array) in
            arrays.iter().filter(|row| row.1.handle().node().is_pending() == is_slice)
        {
            owners.entry(array.handle().storage_id()).or_insert(name);
        }
    }
    for (name, array) in arrays {
        let state = match array.handle().storage_id().map(|id| owners[&Some(id)]) {
            Some(owner) if owner != name => format!("shares {owner}"),
            None if array.size() > 0 => "pending".into(),
            _ => "stored".into(),
        };
        let line = Some(array.handle().node().line).filter(|&line| line > 0);
        table.add_row([
            name.clone(),
            array.dtype().to_string(),
            format!("{:?}", array.shape()),
            array.device().into(),
            size(array.nbytes()),
            state,
            line.map(|line| line.to_string()).unwrap_or_default(),
        ]);
    }

    let mut text =
        if arrays.is_empty() { "No variable holds an array.".into() } else { table.to_string() };
    for runtime in runtimes {
        let (device, stats) = (&runtime.device.name, runtime.memory_stats());
        let [live, cached, peak, limit] =
            [stats.live_bytes, stats.cached_bytes, stats.peak_bytes, stats.limit_bytes].map(size);
        let _ = write!(
            text,
            "\n{device}: live {live}, buffers {}, cached {cached}, peak {peak}, limit {limit}",
            stats.live_buffers
        );
    }
    Ok(text)
}

fn size(bytes: usize) -> String {
    bytesize::ByteSize(bytes as u64).to_string()
}
