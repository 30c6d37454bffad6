// Runge-Kutta steps of Van der Pol oscillators: many operations on small arrays.

fn force(x, v, mu) {
    mu * (1 - x * x) * v - x
}

fn run(state, steps) {
    let x = state[0];
    let v = state[1];
    let mu = state[2];
    let dt = 0.01;
    for step in 0..steps {
        let a1 = force(x, v, mu);
        let v2 = v + dt / 2 * a1;
        let a2 = force(x + dt / 2 * v, v2, mu);
        let v3 = v + dt / 2 * a2;
        let a3 = force(x + dt / 2 * v2, v3, mu);
        let v4 = v + dt * a3;
        let a4 = force(x + dt * v3, v4, mu);
        x = x + dt / 6 * (v + 2 * v2 + 2 * v3 + v4);
        v = v + dt / 6 * (a1 + 2 * a2 + 2 * a3 + a4);
    }
    [x, v]
}
