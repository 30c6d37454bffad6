//! Running pending work, and seeing what it costs.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rhai::{Dynamic, EvalAltResult, FnPtr, Map};

use super::memory::counters;
use super::{Function, functions};
use crate::display;
use crate::error::Error;
use crate::script::RhaiResult;
use crate::script::contents::compute;
use crate::script::convert::{Output, expected, from_count};
use crate::script::host::Invocation;
use crate::script::registry::{ANY, Receiver, Registry};
use crate::script::thrown::thrown;

/// The first run compiles, and the second fills the pool and the plan cache.
const WARM_UPS: usize = 2;

/// Runs go on for this long, within these counts.
const PERIOD: Duration = Duration::from_millis(200);
const FEWEST_RUNS: usize = 3;
const MOST_RUNS: usize = 1000;

pub const FUNCTIONS: &[Function] = functions![
    /// Times a closure, and gives `median_ms`, `min_ms` and `runs`.
    /// It calls the closure and computes its result twice to warm up, then 3 to 1,000 times, for
    /// about 0.2 s. Pending inputs may be timed too, so `compute` them first. Arrays that the
    /// closure does not return may never be computed.
    /// > let a = compute(rand([100, 100]));
    /// > timeit(|| a @ a).keys()
    /// ["median_ms", "min_ms", "runs"]
    ("timeit(closure)"),
    /// Stores every array in a value, waits for the device, and gives the value back.
    /// Scripts need it only for timing.
    /// > compute([arange(3) * 2, ones(2)])
    /// [[0 2 4], [1. 1.]]
    ("compute(value)", |call| {
        let mut value = call.value("value").clone();
        compute(&mut value)?;
        Output::plain(value)
    }),
    /// The session's launches, compiles, disk_cache_hits, bytes_uploaded and bytes_downloaded.
    /// A kernel that comes from the disk is a hit, and not a compile.
    /// > compute(sqrt(arange(1000) * 2 + 1));
    /// > kernel_stats().launches
    /// 1
    ("kernel_stats()", |call| {
        let journal = &call.host.workspace.journal;
        let hits = journal.disk_cache_hits.load(Relaxed);
        counters([
            ("launches", journal.launches.load(Relaxed)),
            ("compiles", journal.compiles.load(Relaxed).saturating_sub(hits)),
            ("disk_cache_hits", hits),
            ("bytes_uploaded", journal.bytes_uploaded.load(Relaxed)),
            ("bytes_downloaded", journal.bytes_downloaded.load(Relaxed)),
        ])
    }),
    /// Describes the launches that would compute `a`, and then each kernel's source.
    /// The source is C on a GPU, and Cranelift's IR on the CPU. Nothing runs or compiles.
    /// > explain(sum(arange(1000) * 2)).split("\n")[0]
    /// i64 [] on cpu needs 1 launch
    ("explain(a)", |call| Output::plain(display::explain(&*call.array("a")?)?)),
];

pub fn register(registry: &mut Registry) {
    registry.raw("timeit", &[ANY], Receiver::Read, |call, x| {
        match x[0].flatten_clone().try_cast() {
            Some(function) => timeit(call, &function),
            None => Err(thrown("timeit", expected("a closure, such as `|| a + b`", x[0]))),
        }
    });
}

fn timeit(call: &Invocation, function: &FnPtr) -> RhaiResult<Dynamic> {
    let run = || -> RhaiResult<Duration> {
        let start = Instant::now();
        let mut value =
            function.call_raw(call.context, None, []).map_err(|error| match *error {
                EvalAltResult::ErrorFunctionNotFound(..) if function.is_anonymous() => {
                    thrown("timeit", Error::Argument("the closure must take no arguments".into()))
                }
                _ => error,
            })?;
        let computed = call.host.admit(&mut value).and_then(|()| compute(&mut value));
        computed.map(|()| start.elapsed()).map_err(|error| thrown("timeit", error))
    };
    (0..WARM_UPS).try_for_each(|_| run().map(drop))?;
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < FEWEST_RUNS || times.len() < MOST_RUNS && start.elapsed() < PERIOD {
        times.push(run()?);
    }
    times.sort();
    let milliseconds = |time: Duration| Dynamic::from(1000.0 * time.as_secs_f64());
    let figures = [
        ("median_ms", milliseconds(times[times.len() / 2])),
        ("min_ms", milliseconds(times[0])),
        ("runs", from_count(times.len())),
    ];
    Ok(Map::from(figures.map(|(name, figure)| (name.into(), figure))).into())
}
