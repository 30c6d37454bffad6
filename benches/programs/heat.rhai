// Heat diffusion: a five-point stencil, assigned to the inside of the grid.

fn run(state, steps) {
    let u = state[0];
    for step in 0..steps {
        let around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:];
        u[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + around);
    }
    [u]
}
