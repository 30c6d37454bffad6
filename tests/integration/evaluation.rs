//! When work runs and what is stored, as counts of launches, compiles and bytes.

use arrhai::rhai::Map;

use crate::harness::{run, sessions, shows};

const MIB: i64 = 1 << 20;

/// What a script cost. Kernels are shared between sessions, so `compiles` is an upper bound.
#[derive(Debug)]
struct Cost {
    launches: i64,
    compiles: i64,
    downloaded: i64,
    driver_allocs: i64,
    peak: i64,
}

/// Runs `setup`, then `script`, which must be true, and checks what the latter cost.
#[track_caller]
fn costs(setup: &str, script: &str, is_acceptable: impl Fn(&Cost) -> bool) {
    for mut session in sessions() {
        session.eval::<()>(setup).unwrap();
        let counters = "kernel_stats() + mem_stats()";
        let before: Map = run(&mut session, counters).cast();
        let answer = run(&mut session, script);
        let after: Map = run(&mut session, counters).cast();
        let rise = |name: &str| after[name].as_int().unwrap() - before[name].as_int().unwrap();
        let cost = Cost {
            launches: rise("launches"),
            compiles: rise("compiles"),
            downloaded: rise("bytes_downloaded"),
            driver_allocs: rise("driver_allocs"),
            peak: after["peak_bytes"].as_int().unwrap(),
        };
        assert_eq!(answer.as_bool(), Ok(true), "wrong answer on {}", session.workspace().device());
        assert!(is_acceptable(&cost), "on {}: {cost:?}", session.workspace().device());
    }
}

#[test]
fn recording_launches_nothing() {
    costs("", "let y = sqrt(arange(1000) * 2 + 1); y.size == 1000", |cost| cost.launches == 0);
}

#[test]
fn an_elementwise_chain_with_two_results_is_one_launch() {
    let script = "let t = exp(x) * erf(x); compute([t + 1, t * x]).len() == 2";
    costs("let x = compute(rand(100000));", script, |cost| cost.launches == 1);
}

#[test]
fn softmax_is_one_launch() {
    for shape in ["[300, 1000]", "[300, 10]", "[7, 5, 64]"] {
        let setup = format!("let x = compute(rand({shape}, f32));");
        costs(&setup, "compute(softmax(x, -1)).shape == x.shape", |cost| cost.launches == 1);
    }
}

#[test]
fn a_broadcast_that_feeds_a_reduction_is_never_stored() {
    let script = "
        for step in 0..30 {
            let d = p[newaxis] - p[:, newaxis];
            let r2 = sum(d * d, 2) + 0.01;
            p = p + 1e-6 * sum(d / (r2 * sqrt(r2))[:, :, newaxis], 1);
        }
        all(isfinite(p))";
    let setup = "let p = compute(rand([600, 3], f32));";
    costs(setup, script, |cost| cost.peak < 200_000 && cost.launches < 40);
}

#[test]
fn distances_in_many_dimensions_are_never_stored() {
    let script =
        "let d = p[newaxis] - p[:, newaxis]; all(argmin(sum(d * d, 2), 1) == arange(1100))";
    costs("let p = compute(rand([1100, 40], f32));", script, |cost| cost.peak < MIB);
}

#[test]
fn a_warm_loop_over_changing_slices_and_scalars_neither_compiles_nor_allocates() {
    let setup = "
        fn sweep(a, first, last) {
            for i in first..last { compute(a[i:] * (0.5 + i) + a[::-1][i:]); }
        }
        let a = compute(arange(9000) / 3);
        sweep(a, 0, 3);";
    costs(setup, "sweep(a, 3, 40); true", |cost| cost.compiles == 0 && cost.driver_allocs == 0);
}

#[test]
fn a_costly_value_is_stored_when_it_is_used_a_third_time() {
    shows(
        "let y = sin(arange(100000));
         let live = [];
         for use_ in 0..4 { max(y).item(); live.push(mem_stats().live_bytes); }
         live",
        "[0, 0, 800000, 800000]",
    );
}

#[test]
fn summing_many_large_files_keeps_few_of_them() {
    let folder = tempfile::tempdir().unwrap();
    let setup = format!("let path = {:?}; save(path, ones(500000));", folder.path().join("a.npy"));
    let script = "let total = 0; for i in 0..1000 { total += sum(load(path)); } total == 5e8";
    costs(&setup, script, |cost| {
        cost.peak < 80 * MIB && cost.launches < 2500 && cost.compiles <= 24
    });
}

#[test]
fn a_list_of_sums_keeps_no_old_state() {
    let script = "
        let sums = [];
        for step in 0..100000 { x = x + 1; sums.push(sum(x)); }
        sums[0] == 2000 && sums[77777] == 77778 * 2000 && sums[-1] == 2e8";
    costs("let x = compute(zeros(2000));", script, |cost| {
        cost.launches < 100_000 && cost.compiles <= 24 && cost.peak < 2 * MIB
    });
}

#[test]
fn rows_of_a_history_are_written_in_place() {
    let script = "
        let row = zeros(500);
        for step in 0..2000 { row = row + 1; history[step, :] = row; }
        sum(history) == 500 * 2001 * 1000";
    costs("let history = zeros([2000, 500]);", script, |cost| {
        cost.peak < 8 * MIB && cost.launches <= 4010 && cost.compiles <= 12
    });
}

#[test]
fn elements_are_updated_in_place() {
    let script = "for i in 1..3000 { a[i] = a[i - 1] + 1; } a[2999] == 2999 && a[3000] == 0";
    costs("let a = compute(zeros(1000000));", script, |cost| {
        cost.peak < 8 * MIB && cost.launches <= 6010 && cost.compiles <= 8
    });
}

#[test]
fn a_loop_body_of_a_thousand_operations_settles_on_a_few_kernels() {
    let body: String = (0..250).map(|at| format!("x = (x * 3 + {at} - step) % 1009;\n")).collect();
    let expected = (0..40)
        .fold(1_i64, |x, step| (0..250).fold(x, |x, at| (x * 3 + at - step).rem_euclid(1009)));
    let script = format!("for step in 0..40 {{ {body} }} all(x == {expected})");
    costs("let x = compute(ones(100, i32));", &script, |cost| {
        cost.compiles <= 24 && cost.launches < 500
    });
}

#[test]
fn a_loop_stores_only_its_state_wherever_it_starts_and_through_functions() {
    for lead in 0..9 {
        let setup = "
            fn square(a) { a * a }
            let x = compute(ones(10000));
            let y = compute(ones(10000));";
        let script = format!(
            "for i in 0..{lead} {{ x = x * 1; }}
             for step in 0..300 {{
                 let both = square(x) + square(y);
                 let half = both / 2;
                 let next = half * y - both + 2;
                 y = half * x + both - 2;
                 x = next;
             }}
             all(x + y == 2)"
        );
        // The session's `x` and `y`, and their next values.
        costs(setup, &script, |cost| cost.peak < 4 * 80_000 + 10_000 && cost.launches <= 12);
    }
}

#[test]
fn a_later_loop_finds_its_own_place_to_flush() {
    let script = "
        for step in 0..1000 { x = x * one; }
        for step in 0..1000 { let a = x + one; let b = x - one; let c = a * b; x = c + a - b - x; }
        all(x == 1)";
    // Numbers would each be an argument, and some devices split a kernel for those.
    costs("let x = compute(ones(10000)); let one = compute(ones(1));", script, |cost| {
        cost.peak < 2 * 80_000 + 10_000 && cost.launches <= 22
    });
}

#[test]
fn a_loop_that_has_run_on_many_dtypes_and_sizes_still_fuses() {
    let setup = "
        fn climb(x) { for step in 0..800 { x = x - x + x; } compute(x) }
        for (dtype, at) in [u8, i8, u16, i16, u32, i32, u64, i64, f32, f64] { climb(ones(9 + at, dtype)); }";
    costs(setup, "all(climb(ones(50)) == 1)", |cost| cost.launches <= 8);
}

#[test]
fn graphs_that_differ_in_one_detail_do_not_share_a_plan() {
    shows(
        "let a = compute(arange(6).reshape(2, 3));
         let b = compute(a + 7);
         let values = [
             a - b, b - a, a - a, a - 1, 1 - a, a.T[::-1].T, a[:, ::-1] * 2, a[::-1] * 2,
             roll(a, 1, 1), roll(a, 2, 1), roll(a, 1, 0), a.astype(u8) - 2, a.astype(i8) - 2,
         ];
         values.map(|value| compute(value * 1).to_list()[0][0])",
        "[-7, 7, 0, -1, 1, 2, 4, 6, 2, 1, 3, 254, -2]",
    );
}

#[test]
fn a_branch_on_a_device_value_compiles_few_kernels() {
    let script = "
        let halvings = 0;
        for step in 0..500 { if max(x) > 100 { x = x / 2; halvings += 1; } else { x = x + 7; } }
        halvings > 10";
    costs("let x = compute(ones(1000));", script, |cost| {
        cost.compiles <= 8 && cost.launches <= 1500
    });
}

#[test]
fn a_branch_on_a_host_value_compiles_few_kernels() {
    let script = "
        let state = 1;
        let expected = 0;
        for step in 0..20000 {
            state = state * 48271 % 2147483647;
            if state % 2 == 0 { x = x + 3; expected += 3; } else { x = x - 1; expected -= 1; }
            x = x * 1;
        }
        all(x == expected)";
    costs("let x = compute(zeros(100, i32));", script, |cost| {
        cost.compiles <= 24 && cost.launches < 21_000
    });
}

#[test]
fn floyd_warshall_takes_a_launch_a_step() {
    let setup = "let gap = abs(arange(200)[:, newaxis] - arange(200)); let d = compute(gap * gap);";
    let script =
        "for k in 0..200 { d = minimum(d, d[:, k, newaxis] + d[newaxis, k, :]); } all(d == gap)";
    costs(setup, script, |cost| cost.launches <= 210 && cost.compiles <= 24 && cost.peak < 2 * MIB);
}

#[test]
fn growing_shapes_compile_few_kernels() {
    let script = "
        let a = zeros(1);
        for step in 0..1000 { a = concatenate([a, a[-1:] + 1]); }
        all(a == arange(1001))";
    costs("", script, |cost| cost.compiles <= 24 && cost.launches <= 2100 && cost.peak < MIB);
}

#[test]
fn printing_a_huge_pending_array_computes_its_corners() {
    let script = "let a = sin(arange(2 ** 40).reshape(2 ** 20, -1)); `${a}`.contains(\"...\")";
    costs("", script, |cost| cost.peak < 1000 && cost.downloaded == 36 * 8);
}

#[test]
fn a_stored_element_or_row_is_read_without_a_kernel() {
    let script = "a[3, 4].item() == 34 && a[9].to_list()[9] == 99";
    costs("let a = compute(arange(100).reshape(10, 10));", script, |cost| cost.launches == 0);
}

#[test]
fn a_stencil_loop_holds_a_few_grids() {
    let script = "
        for step in 0..200 {
            u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]);
        }
        all(u == 1)";
    costs("let u = compute(ones([100, 100]));", script, |cost| {
        cost.peak <= 4 * 80_000 && cost.launches <= 210
    });
}

#[test]
fn a_stack_is_not_stored_for_a_reduction_of_its_broadcasts_or_for_a_corner() {
    let setup = "
        let x = compute(arange(1024));
        let pairs = |axis| stack([x[:, newaxis] - x, x[:, newaxis] + x], axis);";
    for script in [
        "amax(pairs.call(0)) == 2046",
        "all(sum(pairs.call(2), 0)[1] == [522752, 524800])",
        "all(pairs.call(0)[:, 5, 3] == [2, 8])",
        "all(stack([arange(1 << 40), -arange(1 << 40)], 1)[7] == [7, -7])",
    ] {
        // A layer is 8 MiB. The partial sums of a large GPU take 2.
        costs(setup, script, |cost| cost.peak < 3 * MIB);
    }
}

#[test]
fn an_assignment_to_a_new_stack_makes_no_copy() {
    let script = "let s = stack([x, x, x, x, x, x]); s[1, 2] = 3; sum(s) == 3";
    costs("let x = compute(zeros(1 << 18, f32));", script, |cost| cost.peak < 8 * MIB);
}

#[test]
fn a_test_of_convergence_stores_the_state_that_it_reads() {
    // Each step is one pass and the fold of its parts. Two early ones store the state apart.
    let script = "
        for step in 0..20 {
            let next = 0.5 * (roll(u, 1, 0) + roll(u, 1, 1));
            let change = abs(next - u);
            amax(change).item();
            u = next;
        }
        all(u == 1)";
    costs("let u = compute(ones([1024, 1024], f32));", script, |cost| {
        cost.launches == 2 * (20 + 1) + 2 && cost.peak < 9 * MIB
    });
}

#[test]
fn other_values_from_the_line_of_a_tested_state_are_not_stored() {
    let setup = "
        fn halved(a) { 0.5 * (a + roll(a, 1)) }
        let x = compute(ones(1 << 20, f32));
        let u = compute(x + 1);
        for step in 0..4 { let next = halved(u); amax(next - u).item(); u = next; }
        compute(u);";
    let script = "
        let all = [];
        for i in 0..10 { all.push(halved(x + i)); all[i][0].item(); }
        for i in 0..10 { all.push(halved(u)); u[i].item(); amax(u).item(); }
        true";
    // The setup's loop holds three arrays.
    costs(setup, script, |cost| cost.peak < 13 * MIB);
}

#[test]
fn a_value_with_many_inputs_is_split_at_the_limit_on_arguments() {
    let setup = "let rows = []; for i in 0..700 { rows.push(compute(full(9, i))); }";
    let script = "
        while rows.len() > 1 { rows.push(rows.shift() + rows.shift()); }
        all(rows[0] == 699 * 350)";
    costs(setup, script, |cost| cost.launches < 700);
}

#[test]
fn pending_work_and_small_slices_keep_no_dead_buffer() {
    shows(
        "let a = compute(arange(100000));
         let total = sum(a);
         let few = a[5:8];
         let before = mem_stats().live_bytes;
         a = 0;
         `${before} ${mem_stats().live_bytes} ${total} ${few}`",
        "800000 32 4999950000 [5 6 7]",
    );
}

#[test]
fn a_long_chain_is_dropped_without_recursion() {
    costs("", "let x = arange(2 ** 45); for i in 0..3000 { x = 1 - x; } x = 0; true", |cost| {
        cost.launches == 0
    });
}

#[test]
fn a_value_equals_its_own_maximum_however_it_is_fused() {
    shows(
        "let rows = sum(sin(arange(90000).reshape(300, 300)).astype(f32), 1);
         let top = max(rows * 1.1);
         any(rows * 1.1 == top) && any(compute(rows) * 1.1 == top)",
        "true",
    );
}

#[test]
fn long_sums_are_accurate_along_every_axis() {
    shows(
        "let a = compute(full(6000000, 0.1, f32));
         let tenth = a[0].astype(f64);
         for shape in [[1, -1, 1], [3, -1, 1], [1, -1, 3], [1, -1, 50], [2, -1, 1000]] {
             let b = a.reshape(shape);
             assert_close(sum(b, 1), tenth * b.shape[1], #{ rtol: 1e-6 });
         }
         sum(concatenate([a, [inf]]))",
        "inf",
    );
}

#[test]
fn positions_past_32_bits_are_right() {
    shows(
        "let a = arange(2 ** 36).reshape(-1, 2 ** 18).T.reshape(-1); a[2 ** 35 + 5 :: 2 ** 34]",
        "[1441792 1507328]",
    );
}
