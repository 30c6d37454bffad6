//! Drops on other threads and devices, and the end of the process.

use std::sync::OnceLock;
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use arrhai::interop::Cuda;
use arrhai::interop::cudarc::driver::result;
use arrhai::{Array, Session};

use crate::devices::DEVICES;
use crate::drivers::{Calls, Driver, on_each_driver, settles_at, within};
use crate::isolation::each_isolated;

#[test]
fn an_array_frees_on_its_own_device_whichever_is_current() {
    fn test<A: Calls>(device: &str) {
        let others: Vec<_> = DEVICES.iter().filter(|&other| other != device).collect();
        for other in &others {
            let mut maker = Session::new(device).unwrap();
            let (array, home) =
                (maker.eval::<Array>("compute(ones(100))").unwrap(), maker.workspace().clone());
            let references = A::watch_array(&array);
            drop(maker);
            let work = || {
                let mut session = Session::new(other).unwrap();
                session.eval::<()>("let own = compute(ones(100));").unwrap();
                let before = session.workspace().memory_stats().unwrap();
                drop(array);
                assert_eq!(session.workspace().memory_stats().unwrap(), before);
                assert_eq!(session.eval::<f64>("sum(own)").unwrap(), 100.0);
            };
            thread::scope(|scope| scope.spawn(work).join().unwrap());
            settles_at(0, references);
            let stats = home.memory_stats().unwrap();
            assert_eq!((stats.live_bytes, stats.driver_frees), (0, 1));
        }
        eprintln!("dropped an array of {device} beside {others:?}");
    }
    each_isolated(
        || vec![String::new()],
        &[("POCL_DEVICES", "pthread pthread")],
        |_| {
            let is_pocl = |device: &arrhai::DeviceInfo| device.description.contains("pthread");
            assert_ne!(arrhai::devices().iter().filter(|device| is_pocl(device)).count(), 1);
            on_each_driver!(test);
        },
    );
}

#[test]
fn the_threads_own_cuda_context_stays_current() {
    let devices = || DEVICES.iter().filter(|device| device.starts_with("cuda")).cloned().collect();
    each_isolated(devices, &[], |device| {
        let own = Cuda::another(&Driver::of(Session::new(device).unwrap().workspace()));
        assert_eq!(result::ctx::get_current().unwrap(), None);
        within(own.context, || {
            let product =
                Session::new(device).unwrap().eval::<f64>("let a = ones([64, 64]); (a @ a)[0, 0]");
            assert_eq!(
                (product.unwrap(), result::ctx::get_current().unwrap()),
                (64.0, Some(own.context))
            );
        });
    });
}

#[test]
fn the_process_exits_cleanly_past_a_global_array_and_a_busy_worker() {
    static GLOBAL: OnceLock<Array> = OnceLock::new();
    /// Launches without end, and compiles without end.
    const WORK: [&str; 2] = [
        "loop { a = compute(sin(a @ a)); }",
        "for count in 1..1000 { let b = a; for i in 0..count { b = cos(b); } compute(b); }",
    ];

    let cases = || {
        let moments = |device| {
            [0, 1]
                .into_iter()
                .flat_map(move |work| [0, 30, 300].map(|delay| format!("{device} {work} {delay}")))
        };
        DEVICES.iter().flat_map(moments).collect()
    };
    each_isolated(cases, &[("POCL_KERNEL_CACHE", "0")], |case| {
        let [device, work, delay] = case.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let (builder, work) =
            (Session::builder().device(device), WORK[work.parse::<usize>().unwrap()]);
        GLOBAL.set(builder.build().unwrap().array(&[0.5_f32; 4096], &[64, 64]).unwrap()).unwrap();
        let (started, start) = channel();
        thread::spawn(move || {
            let mut session = builder.build().unwrap();
            session.set("a", GLOBAL.get().unwrap().clone()).unwrap();
            started.send(()).unwrap();
            let outcome = session.eval::<()>(work);
            eprintln!("the worker ended with {outcome:?}");
            std::process::abort();
        });
        start.recv().unwrap();
        thread::sleep(Duration::from_millis(delay.parse().unwrap()));
    });
}
