// Burgers' equation in three dimensions: an upwind stencil, assigned to the inside of the grid.

fn run(state, steps) {
    let u = state[0];
    for step in 0..steps {
        let c = u[1:-1, 1:-1, 1:-1];
        let behind = u[:-2, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 1:-1, :-2];
        let ahead = u[2:, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, 1:-1, 2:];
        let change = 0.02 * (behind + ahead - 6 * c) - 0.1 * c * (3 * c - behind);
        u[1:-1, 1:-1, 1:-1] = c + change;
    }
    [u]
}
