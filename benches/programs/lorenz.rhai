// Euler steps of the Lorenz system: many operations on small arrays.

fn run(state, steps) {
    let x = state[0];
    let y = state[1];
    let z = state[2];
    let dt = 0.001;
    for step in 0..steps {
        let x_next = x + dt * 10 * (y - x);
        let y_next = y + dt * (x * (28 - z) - y);
        z = z + dt * (x * y - 8.0 / 3 * z);
        x = x_next;
        y = y_next;
    }
    [x, y, z]
}
