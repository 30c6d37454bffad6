//! The machine's own memory, or this container's share of it.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::error::{Error, Result};

pub struct Ram {
    pub total: usize,
    /// What can be taken now, and still leave the machine a thirty-second of the total.
    pub spare: usize,
}

pub fn measure() -> Result<Ram> {
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(ram).map_err(|e| Error::Device(e.to_string()))?;
    let (mut total, mut available) = (system.total_memory(), system.available_memory());
    if let Some(group) = system.cgroup_limits() {
        total = group.total_memory;
        available = available.min(total.saturating_sub(group.rss));
    }
    Ok(Ram { total: total as usize, spare: available.saturating_sub(total / 32) as usize })
}
