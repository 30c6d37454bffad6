// Conway's Game of Life on a torus: a stencil of bytes, written with `roll`.

fn run(state, steps) {
    let cells = state[0];
    for step in 0..steps {
        let rows = cells + roll(cells, 1, 0) + roll(cells, -1, 0);
        let block = rows + roll(rows, 1, 1) + roll(rows, -1, 1);
        cells = ((block == 3) | ((block == 4) & (cells == 1))).astype(cells.dtype);
    }
    [cells]
}
