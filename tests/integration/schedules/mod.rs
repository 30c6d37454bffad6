//! The ways in which large kernels are spread over a GPU's threads. Each must give the CPU's bits,
//! at round sizes and at awkward ones.

mod stencils;

use arrhai::rhai;

use crate::harness::{Contents, DEVICES, contents, info, is_simulated, run, session};

/// Whole numbers, whose sums are exact in any order.
const PRELUDE: &str = "
    fn numbers(shape, dtype) { compute(randint(0, 8, shape).astype(dtype)) }
    fn launches() { kernel_stats().launches }
    seed(7);";

/// Rows enough for a kernel to count as large, and for a stencil to be tiled.
fn rows(device: &str) -> [usize; 2] {
    if is_simulated(device) { [48, 9] } else { [4400, 150] }
}

/// The script gives a list of arrays, and may use those as `n` and `s`. A GPU takes at most `launches` for them.
#[track_caller]
fn agrees(setup: &str, script: &str, launches: i64) {
    for device in &*DEVICES {
        let [n, s] = rows(device);
        let results = |on: &str| {
            let script = format!(
                "{PRELUDE} let n = {n}; let s = {s}; {setup}
                 let before = launches();
                 [compute({{ {script} }}), launches() - before]"
            );
            let mut outcome: rhai::Array = run(&mut session(on), &script).cast();
            let arrays = outcome[0].take().cast::<rhai::Array>().into_iter();
            (
                arrays.map(|array| contents(array).unwrap()).collect::<Vec<Contents>>(),
                outcome[1].as_int().unwrap(),
            )
        };
        let ((got, taken), (expected, _)) = (results(device), results("cpu"));
        for (result, (got, expected)) in got.iter().zip(&expected).enumerate() {
            let first =
                got.numbers.iter().zip(&expected.numbers).enumerate().find(|(_, (a, b))| a != b);
            assert!(got == expected, "on {device}, result {result} differs at {first:?}: {setup}");
        }
        assert!(
            !info(device).is_gpu || taken <= launches,
            "on {device}, {taken} launches: {setup}"
        );
    }
}

#[test]
fn maps_take_any_dtype_start_and_length() {
    for dtype in ["u8", "i16", "f32", "f64"] {
        let setup = format!("let a = numbers(n * 33 + 1, {dtype});");
        agrees(&setup, "[a + a, a[1:] * a[:-1], a[16:-2] > a[::-1][18:]]", 3);
    }
}

#[test]
fn a_slice_may_start_anywhere_in_a_pack() {
    for (dtype, pack) in [("u8", 16), ("i16", 8), ("f32", 4)] {
        let setup = format!("let a = numbers(n * 33 + 3, {dtype}); let b = numbers(a.size, f32);");
        let script = format!(
            "let all = [];
             for start in 1..={pack} {{ all += [a[start:] + 1, a[start:] < b[:-start]]; }}
             all"
        );
        agrees(&setup, &script, 2 * pack);
    }
}

#[test]
fn narrow_integers_are_reduced_by_whole_packs() {
    for (shape, dtype, axes) in [
        ("[n * 64]", "u8", "()"),
        ("[n * 99 + 1]", "i16", "()"),
        ("[n / 4, 301]", "u8", "1"),
        ("[n / 2, 144]", "i8", "1"),
        ("[n, 33, 3]", "u8", "[0, 1]"),
        ("[n * 2, 37]", "u8", "0"),
    ] {
        let script =
            format!("[sum(a, {axes}), amin(a + 1, {axes}), any(a > 7, {axes}), argmax(a[1:], -1)]");
        agrees(&format!("let a = numbers({shape}, {dtype});"), &script, 4);
    }
}

#[test]
fn maps_broadcast_slice_and_roll_rows_of_any_length() {
    for (columns, dtype) in [(48, "u8"), (36, "f32"), (37, "f32")] {
        let setup = format!("let a = numbers([n, {columns}], {dtype});");
        agrees(
            &setup,
            "[a * a[3] + a[:, 1, newaxis] - roll(a, 1, 1) + roll(a, [5, -2], [0, 1]), a[1:, 2:] + 1]",
            2,
        );
    }
}

#[test]
fn transposes_go_by_tiles() {
    for (shape, dtype) in [
        ("[n, 64]", "f32"),
        ("[n + 1, 35]", "f32"),
        ("[2, n / 2, 50]", "f64"),
        ("[n, 41]", "u8"),
        ("[n * 2, 19]", "f32"),
        ("[21, n * 2]", "i16"),
        ("[2, n * 8 + 1, 3]", "u8"),
    ] {
        agrees(&format!("let a = numbers({shape}, {dtype});"), "[a.mT + 1]", 1);
    }
}

#[test]
fn rows_and_what_follows_from_them_are_one_kernel() {
    for shape in
        ["[n, 64]", "[n, 100]", "[n, 33]", "[n / 16, 1027]", "[n / 48, 4100]", "[n / 48, 9000]"]
    {
        let script = "
            let e = a - amax(a, #{ axis: 1, keepdims: true });
            [e * sum(e, #{ axis: 1, keepdims: true }) + argmax(a, 1)[:, newaxis].astype(f32)]";
        agrees(
            &format!("let a = numbers({shape}, f32);"),
            script,
            if shape.contains("48") { 7 } else { 1 },
        );
    }
}

#[test]
fn a_short_inner_axis_and_what_follows_from_it_are_one_kernel() {
    // It takes over 65,536 elements.
    for shape in ["[2, 3, max(n * 18, 11000)]", "[3, 21, max(n * 11, 1100) + 1]"] {
        let script = "
            let e = a - amax(a, #{ axis: 1, keepdims: true });
            [e * sum(e, 1)[:, newaxis], argmax(e, 1)]";
        agrees(&format!("let a = numbers({shape}, f32);"), script, 1);
    }
}

#[test]
fn layers_are_joined_in_the_kernel_that_reads_them() {
    let setup = "let a = numbers([n, 37], f32); let b = numbers([n, 37], u8);";
    for axis in [0, 1, 2] {
        let script = format!(
            "let layers = stack([a, b, roll(a, 1, 1), a * b, -a, b[::-1], a + 1], {axis});
             [layers * 2, sum(layers, {axis})]"
        );
        agrees(setup, &script, 2);
    }
    // These readers cannot tell which layer they need, so the join is stored.
    agrees(setup, "[concatenate([a[:, :3], b[:, :1], a[:, 5:7]], 1).T + 1]", 2);
    agrees(setup, "[stack([sum(a, 1), amax(a, 1), a[:, 0]]).reshape(-1)[1:]]", 3);
    // Unless it is a broadcast, or little of it is read. Then they choose among its layers.
    let pairs = "[stack([x - y, x + y, x * y], 1).T + 1]";
    agrees("let x = numbers([901, 1], f32); let y = numbers(37, u8);", pairs, 1);
    agrees(setup, "[concatenate([a[:, :3], b[:, :1], a[:, 5:7]], 1)[::9, ::-1] + 1]", 1);
}

#[test]
fn a_loop_over_shifted_layers_takes_a_launch_a_step() {
    let script = "
        for step in 0..5 {
            let mixed = where(f > 3, flip(f, 0), floor(f - amin(f, 0) / 2));
            f = stack([-1, 0, 1].map(|shift, i| roll(mixed[i], [shift, 1], [0, 1])));
        }
        [f]";
    agrees("let f = numbers([3, max(n, 640), 37], f32);", script, 6);
}

#[test]
fn a_long_row_has_more_lanes() {
    for length in [8200, 16388, 33001] {
        let setup = format!("let a = numbers([s - 3, {length}], f32);");
        agrees(&setup, "[a - amax(a, 1)[:, newaxis] + sum(a, 1)[:, newaxis]]", 1);
    }
}

#[test]
fn products_of_all_pairs_take_blocks_at_odd_sizes() {
    for (columns, groups, dtype) in [(13, 17, "f32"), (5, 7, "f64"), (50, 3, "f32")] {
        let setup = format!(
            "let p = numbers([n * 9 + 1, {columns}], {dtype}); let which = numbers(p.shape[0], i32);"
        );
        let script = format!("[(which[:, newaxis] == arange({groups})).astype({dtype}).T @ p]");
        agrees(&setup, &script, 2);
    }
}

#[test]
fn few_sums_of_all_pairs_share_a_pass_with_what_they_follow_from() {
    for (columns, groups, dtype) in [(5, 7, "f64"), (3, 4, "f32")] {
        let setup = format!(
            "let p = numbers([max(n * 36, 16400) + 1, {columns}], {dtype}); let c = numbers([{groups}, {columns}], {dtype});"
        );
        let script = "
            let far = sum(abs(p[:, newaxis] - c), 2);
            let near = (far == amin(far, 1)[:, newaxis]).astype(p.dtype);
            [near.T @ p, sum(near, 0), argmax(far, 0)]";
        agrees(&setup, script, 4);
    }
}

#[test]
fn many_sums_of_all_pairs_are_several_kernels() {
    let script = r#"
        let x = compute(ones([300000, 8], f32));
        let pairs = x[:, newaxis] * x[:, :, newaxis];
        let sums = [1, 2, 3, 4, 5, 6].map(|k| sum(pairs + k, 0));
        explain(sums.reduce(|a, b| a + b, 0)).split("2 × partial results").len() - 1"#;
    for device in DEVICES.iter().filter(|device| *device != "cpu" && !is_simulated(device)) {
        assert_eq!(run(&mut session(device), script).as_int(), Ok(3), "on {device}");
    }
}

#[test]
fn sibling_reductions_share_a_pass() {
    for (shape, axis) in [
        ("[n * 2, 64]", "0"),
        ("[n * 2 + 3, 37]", "0"),
        ("[n * 99 + 1]", "()"),
        ("[n * 100]", "()"),
    ] {
        let script = format!("[sum(a, {axis}), amax(a * a, {axis}), argmin(a, {axis})]");
        agrees(&format!("let a = numbers({shape}, f32);"), &script, 2);
    }
}

#[test]
fn rows_are_reduced_on_the_way_down_columns() {
    for (rows, columns) in [("n * 2", 64), ("n + 1", 100), ("n + 3", 35), ("n", 260)] {
        let setup =
            format!("let x = numbers([{rows}, {columns}], f64); let w = numbers({columns}, f64);");
        agrees(&setup, "[(x @ w % 5) @ x]", 2);
    }
}

#[test]
fn short_axes_are_unrolled_inside_packs() {
    // With fewer than 65,536 elements, nothing is unrolled and all pairs are stored.
    let setup = "let p = numbers([n * 36, 8], f32); let c = numbers([5, 8], f32);
                 let q = numbers([max(n / 4, 260), 3], f32);";
    let script = "
        let d = p[:, newaxis] - c;
        let e = q - q[:, newaxis];
        [argmin(sum(d * d, 2), 1), sum(e * sum(e * e, 2)[:, :, newaxis], 1)]";
    agrees(setup, script, 2);
}

#[test]
fn up_to_eight_columns_are_reduced_side_by_side() {
    for (columns, dtype) in [(5, "f32"), (7, "f64"), (8, "i16")] {
        let setup = format!(
            "let p = numbers([n * 9 + 1, {columns}], {dtype}); let q = numbers([s * 2, {columns}], {dtype});
             let near = numbers([s * 2, n / 2 + 9, {columns}], {dtype});"
        );
        let script = "
            let d = p - q[:, newaxis];
            let w = sum(abs(d), 2) % 3;
            [sum(w[:, :, newaxis] * d, 1) + sum(w, 1)[:, newaxis]]";
        agrees(&setup, script, 2);
        agrees(&setup, "[sum(p, 0), argmax(p, 0)]", 2);
        agrees(&setup, "[near - amax(near, 1)[:, newaxis]]", 2);
    }
    for tail in ["4, 2", "2, 3", "7, 1", "2, 2"] {
        let setup = format!("let a = numbers([s * 2, n / 2 + 9, {tail}], f32);");
        let script = "[a - amax(a, 1)[:, newaxis], sum(a, [0, 1]), argmin(a, 1)]";
        agrees(&setup, script, 4);
    }
}

#[test]
fn small_products_take_any_layout() {
    for (m, k, n, dtype) in
        [(32, "s * 4", 48, "f32"), (19, "s * 2 + 35", 10, "f32"), (21, "70", 33, "f64")]
    {
        let setup = format!(
            "let a = numbers([2, {m}, {k}], {dtype}); let b = numbers([{k}, {n}], {dtype});
             let at = numbers([{k}, {m}], {dtype}); let bt = numbers([{n} + 1, {k}], {dtype});"
        );
        agrees(&setup, "[a @ b, at.T @ bt[1:].T, a @ a.mT]", 3);
    }
}

#[test]
fn a_long_inner_axis_may_be_cut_into_parts() {
    for (k, dtype) in [("n * 6 + 4099", "f32"), ("8192", "f64")] {
        let setup =
            format!("let x = numbers([{k}, s / 2 + 1], {dtype}); let y = compute(x.T[::-1] + 0);");
        agrees(&setup, "[(x + 1).T @ x, y @ x[:, 1:]]", 5);
        agrees(&setup, "let z = stack([x, x[::-1]]); [z.mT @ (z + 1) - 3]", 5);
    }
}

#[test]
fn batches_of_products_take_heads_from_the_last_axis() {
    let script = "
        let heads = a.reshape(2, 40, 3, 24).transpose(0, 2, 1, 3);
        [heads @ heads.mT, heads.mT @ heads]";
    agrees("let a = numbers([2, 40, 72], f32);", script, 4);
}

#[test]
fn what_follows_from_a_small_product_is_in_its_kernel() {
    for (m, n) in [("40", 24), ("s * 2", 321)] {
        let setup = format!(
            "let a = numbers([{m}, 24], f32); let b = numbers([24, {n}], f32); let bias = numbers({n}, f32);"
        );
        agrees(&setup, "let y = a @ b; [maximum(y - 300 + bias, 0) + amax(b, 0), y > 290, y]", 2);
    }
    agrees("let a = numbers([30, 30], f64);", "let b = a + 1; [b + b @ b @ a]", 3);
}
