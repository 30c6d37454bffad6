// The wave equation in three dimensions: a seven-point stencil over two time levels.

fn run(state, steps) {
    let u = state[0];
    let previous = state[1];
    for step in 0..steps {
        let along_z = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1];
        let along_y = u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1];
        let along_x = u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:];
        let curvature = along_z + along_y + along_x - 6 * u[1:-1, 1:-1, 1:-1];
        previous[1:-1, 1:-1, 1:-1] =
            2 * u[1:-1, 1:-1, 1:-1] - previous[1:-1, 1:-1, 1:-1] + 0.1 * curvature;
        let next = previous;
        previous = u;
        u = next;
    }
    [u, previous]
}
