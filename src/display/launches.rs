//! The texts of `explain` and of a profile.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::tables::table;
use crate::array::Array;
use crate::error::{Result, size};
use crate::runtime::{Description, Profile, Summary, Totals};

/// A longer table keeps its slowest rows.
const MOST_ROWS: usize = 50;

/// A table of the launches that would compute an array, then the source of each kernel.
pub fn explain(array: &Array) -> Result<String> {
    let launches = array.handle().launches()?;
    let subject = format!("{} {:?} on {}", array.dtype(), array.shape(), array.device());
    let heading = match launches.len() {
        0 => return Ok(format!("{subject} needs no launch")),
        1 => format!("{subject} needs 1 launch"),
        count => format!("{subject} needs {count} launches"),
    };
    let mut table = table(&["kernel", "line", "stores", "traffic"]);
    let (mut sources, mut seen) = (String::new(), BTreeSet::new());
    for Description { summary: Summary { kernel, stores, line, .. }, traffic, source } in &launches
    {
        table.add_row([kernel, &lines([*line]), stores, &size(*traffic).to_string()]);
        if let Some(source) = source.as_ref().filter(|_| seen.insert(kernel)) {
            sources += &format!("\n\n// Kernel {kernel}\n{}", source.trim_end());
        }
    }
    Ok(format!("{heading}\n{table}{sources}"))
}

/// The device's time by line, then by kernel.
pub fn profile_report(profile: &Profile) -> String {
    let mut all = Totals::default();
    let mut by_line = BTreeMap::<_, Totals>::new();
    let mut by_kernel = BTreeMap::<_, (Totals, BTreeSet<u32>)>::new();
    for (Summary { device, kernel, stores, line }, &totals) in &profile.0 {
        all.add(totals);
        by_line.entry(*line).or_default().add(totals);
        let entry = by_kernel.entry([kernel, device, stores]).or_default();
        entry.0.add(totals);
        entry.1.insert(*line);
    }
    if all.launches == 0 {
        return "No kernel was launched.".into();
    }
    let by_line = by_line.into_iter().map(|(line, totals)| (vec![lines([line])], totals));
    let by_kernel = by_kernel.into_iter().map(|(names, (totals, places))| {
        (names.into_iter().cloned().chain([lines(places)]).collect(), totals)
    });
    format!(
        "{}\n{}\nlaunches {}, device time {:.2?}",
        slowest(&["line"], by_line.collect(), all.time),
        slowest(&["kernel", "device", "stores", "lines"], by_kernel.collect(), all.time),
        all.launches,
        all.time,
    )
}

/// Line 0 stands for the host.
fn lines(numbers: impl IntoIterator<Item = u32>) -> String {
    let known = numbers.into_iter().filter(|&line| line > 0);
    known.map(|line| line.to_string()).collect::<Vec<_>>().join(" ")
}

fn slowest(header: &[&str], mut rows: Vec<(Vec<String>, Totals)>, whole: Duration) -> String {
    rows.sort_by_key(|(_, totals)| Reverse(totals.time));
    let rest = rows.split_off(MOST_ROWS.min(rows.len()));
    let mut table = table(&[header, &["launches", "time", "share", "each", "GB/s"]].concat());
    let nanoseconds = |time: Duration| time.as_nanos().max(1) as f64;
    for (names, Totals { launches, time, traffic }) in rows {
        table.add_row(names.into_iter().chain([
            launches.to_string(),
            format!("{time:.2?}"),
            format!("{:.1}%", 100.0 * nanoseconds(time) / nanoseconds(whole)),
            format!("{:.2?}", time.div_f64(launches as f64)),
            format!("{:.1}", traffic as f64 / nanoseconds(time)),
        ]));
    }
    if rest.is_empty() {
        return table.to_string();
    }
    let time: Duration = rest.iter().map(|(_, totals)| totals.time).sum();
    format!("{table}\nand {} more, of {time:.2?} together", rest.len())
}
