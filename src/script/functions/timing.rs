//! `timeit` and `explain`.

use std::time::{Duration, Instant};

use rhai::{Dynamic, EvalAltResult, FnPtr, Map};

use super::system::compute;
use super::{Function, functions};
use crate::display;
use crate::error::Error;
use crate::script::RhaiResult;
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

pub const FUNCTIONS: &[Function] =
    functions![("explain(a)", |call| Output::plain(display::explain(&*call.array("a")?)?))];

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
