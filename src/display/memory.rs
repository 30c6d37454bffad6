//! The report of who holds which memory.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::tables::table;
use crate::array::Array;
use crate::error::{Result, size};
use crate::memory::Source;
use crate::runtime::{Fate, Runtime, Workspace};

/// A longer table keeps its largest rows.
const MOST_ROWS: usize = 50;

/// The variable that each buffer goes under, by the buffer's id.
type Names<'a> = FxHashMap<u64, &'a str>;

/// The named arrays, then the buffers that none of them holds, then each device's totals.
pub fn memory_report(workspace: &Workspace, arrays: &[(String, Array)]) -> Result<String> {
    let runtimes = workspace.runtimes();
    let stats =
        runtimes.iter().map(|runtime| runtime.memory_stats()).collect::<Result<Vec<_>>>()?;

    // A buffer goes under the first array that is the whole of it, if there is one.
    let (slices, wholes): (Vec<_>, Vec<_>) =
        arrays.iter().partition(|row| row.1.handle().node().is_pending());
    let (mut owners, mut readers) = (Names::default(), Names::default());
    for (name, array) in wholes.into_iter().chain(slices) {
        match array.handle().buffer() {
            Some(buffer) => _ = owners.entry(buffer.id).or_insert(name),
            None => {
                array.handle().buffers_read().for_each(|id| _ = readers.entry(id).or_insert(name))
            }
        }
    }

    let mut parts = vec![match arrays {
        [] => "No visible variable holds an array.".into(),
        _ => variables(&runtimes, arrays, &owners),
    }];
    parts.extend(nameless(&runtimes, &owners, &readers));
    for (runtime, stats) in runtimes.iter().zip(stats) {
        let [live, cached, peak, limit] =
            [stats.live_bytes, stats.cached_bytes, stats.peak_bytes, stats.limit_bytes].map(size);
        let (device, buffers) = (runtime.device_name(), stats.live_buffers);
        parts.push(format!(
            "{device}: live {live}, buffers {buffers}, cached {cached}, peak {peak}, limit {limit}"
        ));
    }
    Ok(parts.join("\n"))
}

fn variables(runtimes: &[Arc<Runtime>], arrays: &[(String, Array)], owners: &Names) -> String {
    let row = |(name, array): &(String, Array)| {
        let (node, buffer) = (array.handle().node(), array.handle().buffer());
        let state = match (node.fate.get(), &buffer) {
            (Some(Fate::Freed { .. }), _) => "freed",
            (Some(_), _) => "lost",
            (_, None) if array.size() > 0 => "pending",
            (_, None) => "empty",
            (_, Some(buffer)) if buffer.source == Source::Borrowed => "borrowed",
            (_, Some(buffer)) if runtimes.iter().any(|own| buffer.is_from(&own.pool)) => "stored",
            (_, Some(_)) => "another session's",
        };
        let owner = buffer.and_then(|buffer| owners.get(&buffer.id).copied());
        let bytes = if node.fate.get().is_some() { 0 } else { array.nbytes() };
        let cells = vec![
            name.clone(),
            array.dtype().to_string(),
            format!("{:?}", array.shape()),
            array.device().into(),
            size(bytes).to_string(),
            state.into(),
            owner.filter(|owner| owner != name).unwrap_or_default().into(),
            if node.line > 0 { node.line.to_string() } else { String::new() },
        ];
        (bytes, cells)
    };
    let header = ["variable", "dtype", "shape", "device", "bytes", "state", "shares", "line"];
    largest(&header, arrays.iter().map(row).collect())
}

/// Held by pending work, a caller's or a shadowed variable, a cycle of closures, or the host.
fn nameless(runtimes: &[Arc<Runtime>], owners: &Names, readers: &Names) -> Option<String> {
    let mut rows = Vec::new();
    for runtime in runtimes {
        for holder in runtime.pool.holders(usize::MAX, |id| !owners.contains_key(&id)) {
            let cells = vec![
                holder.contents,
                runtime.device_name().into(),
                size(holder.bytes).to_string(),
                readers.get(&holder.id).copied().unwrap_or_default().into(),
                holder.line.map(|line| line.to_string()).unwrap_or_default(),
            ];
            rows.push((holder.bytes, cells));
        }
    }
    let header = ["buffer", "device", "bytes", "read by", "line"];
    (!rows.is_empty()).then(|| format!("Held by no visible variable:\n{}", largest(&header, rows)))
}

/// A table of rows in their order, each given with its bytes.
fn largest(header: &[&str], rows: Vec<(usize, Vec<String>)>) -> String {
    let mut rows: Vec<_> = rows.into_iter().enumerate().collect();
    rows.sort_by_key(|(_, (bytes, _))| Reverse(*bytes));
    let rest = rows.split_off(MOST_ROWS.min(rows.len()));
    rows.sort_by_key(|(at, _)| *at);
    let text = table(header).add_rows(rows.into_iter().map(|(_, (_, cells))| cells)).to_string();
    if rest.is_empty() {
        return text;
    }
    let bytes = rest.iter().map(|(_, (bytes, _))| *bytes).fold(0, usize::saturating_add);
    format!("{text}\nand {} more, of {} together", rest.len(), size(bytes))
}
