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
    ("mem_stats(device?)", |call| {
        let runtime = named_runtime(call)?.unwrap_or_else(|| call.host.workspace.current());
        stats(runtime.memory_stats()?)
    }),
    ("mem_trim(device?)", |call| {
        Output::plain(runtimes(call)?.iter().try_for_each(|runtime| runtime.trim())?)
    }),
    ("reset_peak(device?)", |call| {
        Output::plain(runtimes(call)?.iter().try_for_each(|runtime| runtime.reset_peak())?)
    }),
    ("storage(a)", storage),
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
