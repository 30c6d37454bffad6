//! Seeing and releasing memory.

use std::any::TypeId;
use std::sync::Arc;

use rhai::{Dynamic, Map};

use super::{Function, functions};
use crate::array::Array;
use crate::display::memory_report;
use crate::error::Result;
use crate::memory::MemoryStats;
use crate::runtime::Runtime;
use crate::script::call::Call;
use crate::script::contents::{Named, change_arrays};
use crate::script::convert::{self, Output, from_count, text};
use crate::script::host::Invocation;
use crate::script::registry::{ANY, ARRAY, Receiver, Registry, check_writable};
use crate::script::thrown::thrown;
use crate::script::{Host, RhaiResult};

/// `place |= Freeing` frees whatever can be assigned to, which a call's argument cannot be.
#[derive(Clone)]
pub struct Freeing;

pub const FUNCTIONS: &[Function] = functions![
    /// Prints who holds which memory, as `:mem` does: the arrays in each visible variable, then the
    /// buffers that none of them holds, then each device's totals.
    /// > let a = compute(zeros([100, 100]));
    /// > let rows = a[10:];
    /// > mem_report();
    /// ┌──────────┬───────┬────────────┬────────┬──────────┬────────┬────────┬──────┐
    /// │ variable ┆ dtype ┆ shape      ┆ device ┆ bytes    ┆ state  ┆ shares ┆ line │
    /// ╞══════════╪═══════╪════════════╪════════╪══════════╪════════╪════════╪══════╡
    /// │ a        ┆ f64   ┆ [100, 100] ┆ cpu    ┆ 78.1 KiB ┆ stored ┆        ┆ 1    │
    /// │ rows     ┆ f64   ┆ [90, 100]  ┆ cpu    ┆ 70.3 KiB ┆ stored ┆ a      ┆ 2    │
    /// └──────────┴───────┴────────────┴────────┴──────────┴────────┴────────┴──────┘
    /// cpu: live 78.1 KiB, buffers 1, cached 0 B, peak 78.1 KiB, limit 1.0 GiB
    ("mem_report()"),
    /// Lets go of a variable's array now, or of all in a list or map.
    /// `free(m.w)` and `free(list[0])` work too. Other values that share the buffer stay valid. A
    /// second `free` does nothing; any other use is an error that names the line.
    /// > let a = compute(ones(1000));
    /// > free(a); mem_stats().live_bytes
    /// 0
    ("free(variable)"),
    /// The counters of memory on the current device, or a named one.
    /// They are live_bytes, live_buffers, cached_bytes, peak_bytes, limit_bytes, driver_allocs,
    /// driver_frees, pool_hits and pending_ops.
    /// > let a = compute(ones(1000));
    /// > mem_stats().live_bytes
    /// 8000
    ("mem_stats(device?)", |call| {
        let runtime = named_runtime(call)?.unwrap_or_else(|| call.host.workspace.current());
        stats(runtime.memory_stats()?)
    }),
    /// Gives the pool of released buffers back to the driver, on one device or all in use.
    /// > compute(ones(1000));
    /// > mem_trim(); mem_stats().cached_bytes
    /// 0
    ("mem_trim(device?)", |call| {
        Output::plain(runtimes(call)?.iter().try_for_each(|runtime| runtime.trim())?)
    }),
    /// Restarts `peak_bytes`, on one device or all in use.
    /// > compute(ones(1000));
    /// > reset_peak(); mem_stats().peak_bytes
    /// 0
    ("reset_peak(device?)", |call| {
        Output::plain(runtimes(call)?.iter().try_for_each(|runtime| runtime.reset_peak())?)
    }),
    /// Computes `a`, without copying a slice, and says where it is stored.
    /// `id` and `bytes` are its buffer's, `offset` is the bytes before its first element, and `refs`
    /// counts the values that share the buffer. An empty array has the `id` 0.
    /// > let a = compute(arange(10));
    /// > storage(a[2:]).offset
    /// 16
    ("storage(a)", storage),
    /// Computes two arrays, and says whether they are in one buffer.
    /// > let a = compute(arange(10));
    /// > [shares_storage(a, a[2:]), shares_storage(a, a + 1)]
    /// [true, false]
    ("shares_storage(a, b)", |call| {
        let [a, b] = ["a", "b"].map(|name| call.get(name, only_array)?.handle().locate_shared());
        Output::plain(a?.zip(b?).is_some_and(|(a, b)| a.0.id == b.0.id))
    }),
];

pub fn register(registry: &mut Registry) {
    let freeing = TypeId::of::<Freeing>();
    for (name, types) in [("free", &[ANY][..]), ("|=", &[ANY, freeing]), ("|=", &[ARRAY, freeing])]
    {
        registry.raw(name, types, Receiver::Written, |call, x| {
            free(call.host, x[0]).map(Dynamic::from).map_err(|error| thrown("free", error))
        });
    }
    // A function cannot see variables: the dialect passes them.
    registry.raw("mem_report", &[], Receiver::Read, |call, _| report(call, &Named::default()));
    registry.raw("mem_report", &[TypeId::of::<Named>()], Receiver::Read, |call, x| {
        report(call, &x[0].take().cast())
    });
}

pub fn counters<const N: usize>(counters: [(&str, usize); N]) -> Result<Output> {
    Output::plain(Map::from(counters.map(|(name, count)| (name.into(), from_count(count)))))
}

fn named_runtime(call: &Call) -> Result<Option<Arc<Runtime>>> {
    call.optional("device", |name| call.host.workspace.runtime(&text(name)?))
}

/// On the named device, or else on all that the session has used.
fn runtimes(call: &Call) -> Result<Vec<Arc<Runtime>>> {
    Ok(named_runtime(call)?.map_or_else(|| call.host.workspace.runtimes(), |one| vec![one]))
}

fn stats(stats: MemoryStats) -> Result<Output> {
    counters([
        ("live_bytes", stats.live_bytes),
        ("live_buffers", stats.live_buffers),
        ("cached_bytes", stats.cached_bytes),
        ("peak_bytes", stats.peak_bytes),
        ("limit_bytes", stats.limit_bytes),
        ("driver_allocs", stats.driver_allocs),
        ("driver_frees", stats.driver_frees),
        ("pool_hits", stats.pool_hits),
        ("pending_ops", stats.pending_ops),
    ])
}

/// Lists and numbers have no storage, so here they do not convert.
fn only_array(value: &Dynamic) -> Result<Array> {
    value.clone().try_cast().ok_or_else(|| convert::expected("an array", value))
}

fn storage(call: &Call) -> Result<Output> {
    /// The argument as Rhai passed it, and as it is held here.
    const OWN_HANDLES: usize = 2;

    let array = call.get("a", only_array)?;
    let (id, bytes, offset) =
        array.handle().locate_shared()?.map_or((0, 0, 0), |(buffer, layout)| {
            (buffer.id as usize, buffer.bytes, layout.offset * array.dtype().size())
        });
    let refs = array.handle().sharers().saturating_sub(OWN_HANDLES);
    counters([("id", id), ("bytes", bytes), ("offset", offset), ("refs", refs)])
}

fn free(host: &Host, variable: &mut Dynamic) -> Result<()> {
    check_writable(variable)?;
    if !(variable.is::<Array>() || variable.is_array() || variable.is_map()) {
        return Err(convert::expected("an array, or a list or map of them", variable));
    }
    change_arrays(variable, &mut |array| {
        array.free(&host.workspace);
        Ok(())
    })
}

fn report(call: &Invocation, named: &Named) -> RhaiResult<Dynamic> {
    let report = memory_report(&call.host.workspace, &named.0);
    call.context.call_native_fn("print", (report.map_err(|error| thrown("mem_report", error))?,))
}
