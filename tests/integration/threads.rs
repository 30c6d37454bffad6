//! Sessions and arrays on many threads.

use std::sync::mpsc::channel;
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Duration;

use arrhai::Array;

use crate::harness::{DEVICES, builder, live_bytes, session};

const THREADS: usize = 8;

#[test]
fn what_a_host_passes_between_threads_is_send_and_sync() {
    fn passes<T: Send + Sync + 'static>(value: T) -> T {
        thread::spawn(|| value).join().unwrap()
    }
    let mut session = passes(builder("cpu")).build().unwrap();
    let error = passes(session.eval::<()>("throw 1").unwrap_err());
    passes((session.interrupter(), session.workspace().clone(), builder("cpu").package().unwrap()));
    #[cfg(feature = "sync")]
    passes((session.compile("test", "1").unwrap(), session));
    assert_eq!(error.message(), "1");
}

/// Each round takes a neighbour's array, which may still be pending, and writes into a copy.
#[test]
fn eight_threads_share_arrays_for_ten_thousand_rounds() {
    for device in &*DEVICES {
        let first: Array = session(device).eval("arange(64)").unwrap();
        let slots = [(); THREADS].map(|()| Mutex::new((0, first.clone())));
        let work = |thread: usize| {
            let mut session = session(device);
            let step = session.compile("step", "let next = x + 1; x[0] = -1; next").unwrap();
            for round in 0..10_000 {
                let (count, x) = slots[(thread + round) % THREADS].lock().unwrap().clone();
                if round % 10 == 0 {
                    assert_eq!(x.to_vec::<i64>().unwrap(), Vec::from_iter(count..count + 64));
                }
                session.set("x", x).unwrap();
                *slots[thread].lock().unwrap() = (count + 1, session.run(&step).unwrap());
            }
            session.workspace().clone()
        };
        let workspaces = thread::scope(|scope| {
            std::array::from_fn::<_, THREADS, _>(|thread| scope.spawn(move || work(thread)))
                .map(|worker| worker.join().unwrap())
        });
        drop(slots);
        assert_eq!(workspaces.map(|workspace| live_bytes(&workspace)), [0; THREADS]);
    }
}

#[test]
fn sessions_share_kernels_and_nothing_else() {
    let script = "let a = compute(hypot(rand(n, f32), 0.123).astype(u16) % 77); rand()";
    for device in &*DEVICES {
        let outcome = |thread: usize| {
            let mut session = builder(device)
                .seed(thread as u64 % 2)
                .memory_limit(10_000 + thread)
                .build()
                .unwrap();
            session.set("n", 1000).unwrap();
            let drawn: f64 = session.eval(script).unwrap();
            let stats = session.workspace().memory_stats().unwrap();
            assert_eq!((stats.live_bytes, stats.limit_bytes), (2000, 10_000 + thread));
            (drawn, session.eval::<i64>("kernel_stats().compiles").unwrap())
        };
        let alone = [0, 1].map(|thread| outcome(thread).0);
        assert_ne!(alone[0], alone[1]);
        thread::scope(|scope| {
            for thread in 0..THREADS {
                scope.spawn(move || assert_eq!(outcome(thread), (alone[thread % 2], 0)));
            }
        });
    }
}

#[test]
fn a_session_can_end_while_other_threads_read_its_arrays() {
    for device in &*DEVICES {
        for _ in 0..50 {
            let mut session = session(device);
            let column: Array =
                session.eval("let a = compute(arange(9).reshape(3, 3)); a[:, 1]").unwrap();
            let start = Barrier::new(2);
            thread::scope(|scope| {
                scope.spawn(|| {
                    start.wait();
                    (0..20).for_each(|_| assert_eq!(column.to_vec::<i64>().unwrap(), [1, 4, 7]));
                });
                start.wait();
                drop(session);
            });
        }
    }
}

/// The host's tasks may be waiting for the very lock that a kernel is launched under.
#[test]
fn kernels_need_none_of_the_hosts_rayon_threads() {
    let compute =
        || session("cpu").eval::<f64>("let a = ones([300, 300]); max(sin(a @ a) * 0 + 1)");
    let ((sender, answer), release) = (channel(), Barrier::new(rayon::current_num_threads() + 1));
    let answer = rayon::in_place_scope(|scope| {
        scope.spawn_broadcast(|_, _| {
            assert_eq!(compute().unwrap(), 1.0);
            release.wait();
            release.wait();
        });
        release.wait();
        thread::spawn(move || sender.send(compute().unwrap()));
        let answer = answer.recv_timeout(Duration::from_secs(30));
        release.wait();
        answer
    });
    assert_eq!(answer, Ok(1.0));
}
