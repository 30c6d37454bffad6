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

/// For memory that is about to be filled. A large copy to fresh memory is bound by page faults.
pub fn prefer_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;

    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let bytes = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        // SAFETY: the pages lie within the slice, and the advice changes none of their bytes.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(start.add(skipped).cast(), bytes, libc::MADV_HUGEPAGE)
        };
    }
}
