//! Stencil loops, of which a GPU takes several steps in a launch.

use super::{PRELUDE, agrees, rows};
use crate::harness::{DEVICES, run, session};

#[test]
fn a_stencil_of_slices_takes_several_steps_a_launch() {
    for (shape, dtype) in [("[s * 2, 128]", "f32"), ("[s, 131]", "f32"), ("[s, 134]", "f64")] {
        let script = "
            for step in 0..13 {
                let around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:];
                u[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + around) + step;
            }
            [u]";
        agrees(&format!("let u = numbers({shape}, {dtype});"), script, 7);
    }
}

#[test]
fn numbers_set_on_the_edges_are_part_of_a_step() {
    let script = "
        for step in 0..8 {
            u = 0.25 * (roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1));
            u[0] = step;
            u[:, -1] = 2;
            u[s / 2, 5:9] = -1;
        }
        [u]";
    agrees("let u = numbers([s, 135], f32);", script, 4);
}

#[test]
fn edges_copied_from_their_neighbours_are_part_of_a_step() {
    let script = "
        for step in 0..8 {
            u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]);
            u[0, :] = u[1, :];
            u[-1] = u[-3];
            u[:, :1] = u[:, 1:2];
            u[5:, -1] = u[4:-1, -2];
        }
        [u]";
    agrees("let u = numbers([s, 135], f32);", script, 8);
    // A row that is broadcast is no neighbour.
    let script = "for step in 0..4 { u = 0.5 * (roll(u, 1, 1) + u[1:2]); u[:2] = u[1:2]; } [u]";
    agrees("let u = numbers([s, 135], f32);", script, 8);
}

#[test]
fn a_stencil_of_rolls_wraps_around_its_tiles() {
    for shape in ["[s, 272]", "[s + 2, 201]", "[3, s * 50]"] {
        let script = "
            for step in 0..9 {
                let rows = cells + roll(cells, 1, 0) + roll(cells, -1, 0);
                let block = rows + roll(rows, 1, 1) + roll(rows, -1, 1);
                cells = ((block == 3) | ((block == 4) & (cells == 1))).astype(u8);
            }
            [cells]";
        agrees(&format!("let cells = compute(numbers({shape}, u8) % 2);"), script, 5);
    }
}

#[test]
fn a_stencil_of_bytes_wraps_around_compares_and_selects() {
    let setup =
        "let a = compute(numbers([s, 139], u8) * 37); let m = compute(numbers([s, 139], u8) > 3);";
    let script = "
        for step in 0..7 {
            let low = minimum(a[1:-1, :-3], a[:-2, 3:]) - a[2:, 1:-2] + 200 + step;
            a[1:-1, 2:-1] = where(m[1:-1, 1:-2] ^ (low <= 99), low, maximum(!low, a[1:-1, 2:-1]) | 5);
            m = (a > roll(a, 1, 0)) != m;
        }
        [a, m]";
    agrees(setup, script, 4);
}

#[test]
fn coupled_fields_step_together() {
    let setup = "let e = numbers([s, 150], f32); let hx = numbers([s, 149], f32); let hy = numbers([s - 1, 150], f32);
                 let c = numbers([s, 150], f32); let slope = numbers(149, f32); let gain = numbers([], f32);";
    let script = "
        for step in 0..8 {
            hx = hx - slope * (e[:, 1:] - e[:, :-1]) / 16;
            hy = hy + gain * (e[1:] - e[:-1]) / 16;
            e[1:-1, 1:-1] += c[1:-1, 1:-1] / 16 * (hy[1:, 1:-1] - hy[:-1, 1:-1] - hx[1:-1, 1:] + hx[1:-1, :-1]);
        }
        [e, hx, hy]";
    agrees(setup, script, 4);
}

#[test]
fn a_stencil_may_read_older_steps_in_any_number_of_axes() {
    for (shape, launches) in
        [("[s * 140]", 4), ("[s, 140]", 4), ("[3, s, 41]", 5), ("[s, 40, 3]", 10)]
    {
        let script = "
            for step in 0..8 {
                let next = 2 * u - old + 0.1 * (roll(u, 2, -1) + roll(u, -1, u.ndim / 3) - 2 * u);
                old = u;
                u = next;
            }
            [u, old]";
        agrees(
            &format!("let u = numbers({shape}, f32); let old = numbers({shape}, f32);"),
            script,
            launches,
        );
    }
}

#[test]
fn a_stencil_loop_keeps_the_steps_that_a_script_keeps() {
    let script = "
        let frames = [];
        for step in 0..12 {
            let around = roll(u, 1, 0) + roll(u, -1, 1);
            u = 0.25 * around + 0.5 * u;
            if step == 4 { frames.push(u); }
            if step == 11 { frames.push(around); }
        }
        frames + [u]";
    agrees("let u = numbers([s, 132], f32);", script, 6);
}

#[test]
fn a_stencil_may_pass_a_value_on_from_thread_to_thread() {
    agrees("let u = numbers([s, 12, 20], f32);", "for step in 0..6 { u = roll(u, 1, 1); } [u]", 3);
}

#[test]
fn a_paused_stencil_loop_holds_on_to_no_other_buffer() {
    for device in &*DEVICES {
        let script = format!(
            "{PRELUDE} let large = numbers(3000, f32); let u = numbers([{}, 132], f32);
             for step in 0..19 {{ u = 0.5 * (roll(u, 1, 0) + roll(u, 1, 1)); }}
             let small = large[:4];
             large = ();
             mem_stats().live_bytes - 4 * (u.size + small.size)",
            rows(device)[1]
        );
        assert_eq!(run(&mut session(device), &script).as_int(), Ok(0), "on {device}");
    }
}
