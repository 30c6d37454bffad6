//! A map of equally long columns, shown row by row.

use std::ops::Range;

use console::{measure_text_width, style, truncate_str};
use rhai::Dynamic;

use crate::array::Selector;
use crate::display::{plain, tables};
use crate::{Array, Result, Terminal};

/// A longer table shows only this many rows at each end.
const MOST_ROWS: usize = 15;
const EDGE: usize = 5;

const WIDEST_CELL: usize = 24;

/// `None` if the value is not such a map, or its table is too wide.
pub fn table(value: &Dynamic, terminal: Terminal) -> Result<Option<String>> {
    let Ok(columns) = value.as_map_ref() else { return Ok(None) };
    let array = columns.values().find_map(|column| column.read_lock::<Array>());
    let Some((array, count)) = array.and_then(|it| it.shape().first().copied().map(|n| (it, n)))
    else {
        return Ok(None);
    };
    let is_column = |column| length(column) == Some(count);
    if !(2..terminal.columns).contains(&columns.len()) || !columns.values().all(is_column) {
        return Ok(None);
    }

    let names: Vec<_> =
        columns.iter().map(|(name, it)| format!("{}\n{}", cell(name), kind(it))).collect();
    let mut table = tables::table(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let parts = if count > MOST_ROWS { [0..EDGE, count - EDGE..count] } else { [0..count, 0..0] };
    for rows in parts.into_iter().filter(|rows| !rows.is_empty()) {
        if rows.start > 0 {
            table.add_row(vec!["..."; columns.len()]);
        }
        let cells = columns.values().map(|column| cells(column, rows.clone()));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        table.add_rows(
            (0..rows.len()).map(|row| cells.iter().map(|column| &column[row]).collect::<Vec<_>>()),
        );
    }
    let note = style(format!("// {count} rows on {}", array.device())).dim();
    let text = format!("{table}\n{note}");
    Ok(text.lines().all(|line| measure_text_width(line) <= terminal.columns).then_some(text))
}

/// Of a 1-d array, or of a list of strings.
fn length(column: &Dynamic) -> Option<usize> {
    match column.read_lock::<Array>() {
        Some(array) => (array.ndim() == 1).then(|| array.size()),
        None => column
            .as_array_ref()
            .ok()
            .filter(|list| list.iter().all(Dynamic::is_string))
            .map(|list| list.len()),
    }
}

fn kind(column: &Dynamic) -> &'static str {
    column.read_lock::<Array>().map_or("text", |array| array.dtype().name())
}

fn cells(column: &Dynamic, rows: Range<usize>) -> Result<Vec<String>> {
    let Some(array) = column.read_lock::<Array>() else {
        let texts =
            |list: &[Dynamic]| list[rows].iter().map(|text| cell(&text.to_string())).collect();
        return Ok(column.as_array_ref().map(|list| texts(&list)).unwrap_or_default());
    };
    let part = array.index(&[Selector::range(rows)])?.download()?;
    Ok(part.scalars().map(|number| plain(number, part.dtype)).collect())
}

fn cell(text: &str) -> String {
    truncate_str(&text.replace(char::is_control, " "), WIDEST_CELL, "…").into()
}
