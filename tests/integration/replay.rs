//! What a GPU does to save the host's time must not show: launches replayed as graphs, values that
//! are sent ahead, and copies in pieces.

use std::sync::Barrier;
use std::thread;

use arrhai::Array;

use crate::harness::{DEVICES, run, session, sessions, shows};

/// Each round is one plan with branches, a write in place and reused buffers, checked against the
/// host's own arithmetic. `number` gives the round's scalar.
fn rounds(number: &str) -> String {
    format!(
        "let a = compute(arange(40000) % 7);
        let b = compute(ones(40000, i64));
        let total = sum(a).item();
        let marks = compute(zeros(200, i64));
        for round in 0..200 {{
            let number = {number};
            let before = sum(a);
            a = roll(a, 1) + b * number;
            let after = sum(a);
            b = b * (after - before + 1) / (40000 * number + 1);
            b = b.astype(i64);
            marks[round] = after - before - 40000 * number + 1;
            total += 40000 * number;
            assert(after.item() == total, `round ${{round}}`);
        }}
        [sum(marks), sum(b)]"
    )
}

#[test]
fn a_repeated_plan_follows_its_buffers_and_scalars() {
    for number in ["2", "round", "round % 3"] {
        shows(&rounds(number), "[200, 40000]");
    }
}

#[test]
fn threads_that_share_a_device_each_read_their_own_values() {
    for device in &*DEVICES {
        thread::scope(|scope| {
            for number in ["1", "5", "round", "round % 2"] {
                scope.spawn(move || run(&mut session(device), &rounds(number)).is_array());
            }
        });
    }
}

#[test]
fn a_long_plan_repeats_while_the_host_runs_ahead() {
    let script = "
        let x = compute(arange(5000) % 2);
        let y = compute(ones(5000, i64));
        for step in 0..3000 {
            x = x + sum(y) - 4999;
            y = y + (sum(x) - 2500) / 5000 - step - 1;
            y = y.astype(i64);
        }
        [sum(x), sum(y)]";
    shows(script, "[15002500, 5000]");
}

#[test]
fn small_reads_bring_every_byte_from_any_offset() {
    let bytes: Vec<u8> = (0..5000).map(|at| (at * at % 251) as u8).collect();
    for mut session in sessions() {
        session.set("a", session.array(&bytes, &[5000]).unwrap()).unwrap();
        for (start, count) in
            [0, 1, 3].into_iter().flat_map(|s| [1, 3, 8, 513, 4096, 4097].map(|c| (s, c)))
        {
            for pending in ["", "* 1"] {
                let code = format!("a[{start}:{}] {pending}", start + count);
                let read = session.eval::<Array>(&code).unwrap().to_vec::<u8>().unwrap();
                assert_eq!(read, bytes[start..][..count], "{code}");
            }
        }
    }
}

#[test]
fn large_copies_bring_every_piece() {
    let numbers: Vec<u32> = (0..7_000_003).collect();
    for mut session in sessions() {
        session.set("a", session.array(&numbers, &[numbers.len()]).unwrap()).unwrap();
        for (start, end) in [(0, numbers.len()), (5, 5 + (4 << 20))] {
            let read = session.eval::<Array>(&format!("a[{start}:{end}]")).unwrap();
            assert!(read.to_vec::<u32>().unwrap() == numbers[start..end]);
        }
    }
}

#[test]
fn threads_that_race_compile_each_kernel_once() {
    /// Several kernels, which no other test has.
    const SCRIPT: &str = "
        let a = ones(7, u16);
        let b = ones(9, i8);
        for i in 0..9 { a = (a ^ i) * a | 5; b = (b | i) * b ^ 3; }
        compute([a, b]);
        let k = kernel_stats();
        [k.compiles, k.launches]";

    for device in &*DEVICES {
        let start = Barrier::new(4);
        let race = || {
            let mut session = session(device);
            start.wait();
            run(&mut session, SCRIPT).into_typed_array::<i64>().unwrap()
        };
        let counts =
            thread::scope(|scope| [(); 4].map(|()| scope.spawn(race)).map(|t| t.join().unwrap()));
        assert_eq!(counts.iter().map(|count| count[0]).sum::<i64>(), counts[0][1], "on {device}");
    }
}
