//! The counters against the drivers' own figures, and memory over long runs.

use arrhai::interop::Cuda;
use arrhai::interop::cudarc::driver::result;
use arrhai::{Array, Session, Workspace};

use crate::devices::DEVICES;
use crate::drivers::{Calls, on_each_driver, settles_at, within};
use crate::isolation::{each_isolated, heap_bytes, isolated, resident_bytes};

const MIB: isize = 1 << 20;

fn on_each_device(test: impl FnOnce(&str)) {
    each_isolated(|| DEVICES.clone(), &[], test);
}

/// What the device's own allocator has given out. OpenCL has no such figure.
fn driver_bytes(workspace: &Workspace) -> Option<isize> {
    match workspace.context::<Cuda>() {
        Ok(context) => within(context, result::mem_get_info)
            .map(|(free, total)| Some((total - free) as isize))
            .unwrap(),
        Err(_) => (workspace.device() == "cpu").then(heap_bytes),
    }
}

/// The whole process, the heap and the device.
fn usage(workspace: &Workspace) -> [isize; 3] {
    [resident_bytes(), heap_bytes(), driver_bytes(workspace).unwrap_or(0)]
}

#[track_caller]
fn assert_flat(before: [isize; 3], after: [isize; 3]) {
    let [resident, heap, device] = [0, 1, 2].map(|at| after[at] - before[at]);
    eprintln!("resident {resident:+}, heap {heap:+}, device {device:+}");
    assert!(resident < 4 * MIB && heap < 64 << 10 && device < 64 << 10);
}

#[test]
fn the_counters_are_what_cuda_and_the_allocator_say() {
    let devices =
        || DEVICES.iter().filter(|device| !device.starts_with("opencl")).cloned().collect();
    each_isolated(devices, &[], |device| {
        let mut session = Session::new(device).unwrap();
        let workspace = session.workspace().clone();
        session
            .eval::<()>("fn mib(n) { compute(ones(n << 20, u8)) } mib(64).size; mem_trim();")
            .unwrap();
        let start = driver_bytes(&workspace).unwrap();
        for (code, live, cached) in [
            ("let a = mib(64); let b = mib(32);", 96, 0),
            ("let part = a[::-1]; free(a);", 96, 0),
            ("part = 0;", 32, 64),
            ("a = mib(64); b = 0;", 64, 32),
            ("mem_trim();", 64, 0),
        ] {
            session.eval::<()>(code).unwrap();
            let stats = workspace.memory_stats().unwrap();
            let counted =
                [stats.live_bytes, stats.cached_bytes].map(|bytes| (bytes as isize + 1) / MIB);
            assert_eq!(counted, [live, cached], "{code}");
            let taken = driver_bytes(&workspace).unwrap() - start;
            assert!((taken - (live + cached) * MIB).abs() < MIB, "{code}: the driver says {taken}");
        }
        let probe = Session::new(device).unwrap();
        drop(session);
        assert!(driver_bytes(probe.workspace()).unwrap() - start < 4 * MIB);
    });
}

#[test]
fn the_counters_are_what_the_drivers_references_say() {
    fn test<A: Calls>(device: &str) {
        let mut session = Session::new(device).unwrap();
        session
            .eval::<()>("let list = []; for i in 0..6 { list.push(compute(ones(1000) * i)); }")
            .unwrap();
        let arrays: Vec<Array> =
            session.get::<arrhai::rhai::Dynamic>("list").unwrap().into_typed_array().unwrap();
        let watches: Vec<_> = arrays.into_iter().map(|array| A::watch_array(&array)).collect();
        let held = || watches.iter().map(|references| references()).sum();
        for (code, live, blocks) in [
            ("", 6, 6),
            ("list.truncate(4);", 4, 6),
            ("mem_trim();", 4, 4),
            ("free(list[0]); mem_trim();", 3, 3),
        ] {
            session.eval::<()>(code).unwrap();
            let stats = session.workspace().memory_stats().unwrap();
            assert_eq!(
                (stats.live_buffers, stats.driver_allocs - stats.driver_frees),
                (live, blocks)
            );
            settles_at(blocks as u32, held);
        }
        drop(session);
        settles_at(0, held);
    }
    isolated(|| on_each_driver!(test));
}

#[test]
fn a_session_leaves_not_one_byte_however_it_ends() {
    on_each_device(|device| {
        let heap_after = |ending: &str| {
            let mut session = Session::builder()
                .device(device)
                .memory_limit(1 << 20)
                .max_operations(10_000)
                .build()
                .unwrap();
            let work = "let a = compute(rand([40, 40])); let m = #{ b: [a[1:], softmax(a @ a, 1)] }; a[0] = 1; let f = || m;";
            session.eval::<()>(work).unwrap();
            let outcome = session
                .eval::<Array>(&format!("fn inner(x) {{ let y = x + 1; {ending} }} inner(a)"));
            assert_eq!(outcome.is_ok(), ending == "y", "{outcome:?}");
            drop((session, outcome));
            heap_bytes()
        };
        let endings = ["throw y", "y + ones(3)", "compute(ones(1 << 20))", "loop {}", "y"];
        // The first rounds compile kernels, which stay with the device.
        let rounds = [(); 3].map(|()| endings.map(heap_after));
        assert_eq!(rounds[1], rounds[2]);
    });
}

#[test]
fn a_million_steps_hold_memory_flat() {
    on_each_device(|device| {
        let mut session = Session::new(device).unwrap();
        let (workspace, (sender, samples)) =
            (session.workspace().clone(), std::sync::mpsc::sync_channel(2));
        session.register_fn("sample", move || Ok(sender.send(usage(&workspace))?));
        let script = "
            let x = zeros(100, i32);
            for step in 1..=1000000 {
                x += 1;
                if step == 100000 || step == 1000000 { sample(); }
            }
            x[7]";
        assert_eq!(session.eval::<i64>(script).unwrap(), 1_000_000);
        assert_flat(samples.recv().unwrap(), samples.recv().unwrap());
        assert!(session.workspace().memory_stats().unwrap().driver_allocs < 10);
    });
}

#[test]
fn ten_thousand_sessions_hold_memory_flat() {
    on_each_device(|device| {
        let probe = Session::new(device).unwrap();
        let sessions = |count| {
            for _ in 0..count {
                let mut session = Session::new(device).unwrap();
                session.set("x", session.array(&[1.0_f32; 1000], &[1000]).unwrap()).unwrap();
                assert_eq!(session.eval::<f64>("let y = x * 2; sum(y)").unwrap(), 2000.0);
            }
            usage(probe.workspace())
        };
        assert_flat(sessions(500), sessions(10_000));
    });
}
