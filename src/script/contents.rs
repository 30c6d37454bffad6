//! Finds the arrays in a script's values.

use std::collections::BTreeMap;

use rhai::{Dynamic, FnPtr, Scope};
use rustc_hash::FxHashSet;

use crate::array::Array;
use crate::error::{Result, fail};

/// How deeply values are followed. Rhai clones and drops them by recursion, so deeper ones
/// must not reach a host's own stack.
const DEEPEST: usize = 256;

/// Arrays, each with its path from a variable.
#[derive(Clone, Default)]
pub struct Named(pub Vec<(String, Array)>);

/// Calls `change` on each array in a value, and in its lists and maps. What its closures have
/// captured belongs to their variables, and is only checked for its depth.
pub fn change_arrays(
    value: &mut Dynamic,
    change: &mut impl FnMut(&mut Array) -> Result<()>,
) -> Result<()> {
    let mut search = Search::default();
    search.change(value, 0, change)?;
    if search.is_too_deep {
        fail!(Limit, "lists, maps and closures nest too deeply: the limit is {DEEPEST} levels");
    }
    Ok(())
}

/// Stores every array in a value, and waits for the device.
pub fn compute(value: &mut Dynamic) -> Result<()> {
    let mut arrays = Vec::new();
    change_arrays(value, &mut |array| {
        arrays.push(array.clone());
        Ok(())
    })?;
    Array::compute(arrays.iter().collect())
}

/// The last variable of each name.
pub fn visible<'a>(scope: &'a Scope) -> BTreeMap<&'a str, &'a Dynamic> {
    scope.iter_raw().map(|(name, _, value)| (name, value)).collect()
}

impl Named {
    /// What the visible variables hold, in their lists and maps and in what their closures capture.
    pub fn in_scope(scope: &Scope) -> Named {
        let variables = visible(scope);
        let mut search = Search::default();
        // A captured variable that is still visible goes by its own name.
        search.cells.extend(variables.values().filter_map(|value| cell(value)));
        for (name, value) in variables {
            search.visit(&|| name.into(), value, 0);
        }
        search.found
    }
}

#[derive(Default)]
struct Search {
    found: Named,
    /// The captured variables that have been met.
    cells: FxHashSet<*const Dynamic>,
    is_too_deep: bool,
}

/// Tells apart the variables that closures have captured.
fn cell(value: &Dynamic) -> Option<*const Dynamic> {
    value.is_shared().then(|| Some(std::ptr::from_ref(&*value.read_lock::<Dynamic>()?)))?
}

impl Search {
    fn change(
        &mut self,
        value: &mut Dynamic,
        depth: usize,
        change: &mut impl FnMut(&mut Array) -> Result<()>,
    ) -> Result<()> {
        if value.is_variant() {
            return value.write_lock::<Array>().map_or(Ok(()), |mut array| change(&mut array));
        }
        if value.is_fnptr() || depth > DEEPEST {
            self.visit(&String::new, value, depth);
            return Ok(());
        }
        if let Some(mut list) = value.write_lock::<rhai::Array>() {
            return list.iter_mut().try_for_each(|item| self.change(item, depth + 1, change));
        }
        let Some(mut map) = value.write_lock::<rhai::Map>() else { return Ok(()) };
        map.values_mut().try_for_each(|item| self.change(item, depth + 1, change))
    }

    fn visit(&mut self, path: &dyn Fn() -> String, value: &Dynamic, depth: usize) {
        self.is_too_deep |= depth > DEEPEST;
        if depth > DEEPEST || value.is_locked() {
            return;
        }
        if let Some(array) = value.read_lock::<Array>() {
            self.found.0.push((path(), array.clone()));
        } else if let Ok(list) = value.as_array_ref() {
            for (at, item) in list.iter().enumerate() {
                self.visit(&|| format!("{}[{at}]", path()), item, depth + 1);
            }
        } else if let Ok(map) = value.as_map_ref() {
            for (key, item) in map.iter() {
                self.visit(&|| format!("{}.{key}", path()), item, depth + 1);
            }
        } else if let Some(closure) = value.read_lock::<FnPtr>() {
            for captured in closure.curry() {
                if cell(captured).is_none_or(|cell| self.cells.insert(cell)) {
                    self.visit(&|| format!("{} (captured)", path()), captured, depth + 1);
                }
            }
        }
    }
}
