// The Greenberg-Hastings automaton on a long torus: a stencil of bytes, written with `roll`.

fn run(state, steps) {
    let cells = state[0];
    for step in 0..steps {
        let firing = cells == 1;
        let vertical = roll(firing, 1, 0) | roll(firing, -1, 0);
        let near = vertical | roll(firing, 1, 1) | roll(firing, -1, 1);
        cells = where(cells == 0, near.astype(cells.dtype), (cells + 1) % 7);
    }
    [cells]
}
