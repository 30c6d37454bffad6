// Gravity between all pairs of bodies: a large broadcast that feeds two reductions.

fn run(state, steps) {
    let pos = state[0];
    let vel = state[1];
    let mass = state[2];
    for step in 0..steps {
        let d = pos[newaxis, :, :] - pos[:, newaxis, :];
        let r2 = sum(d * d, 2) + 0.01;
        let pull = mass[newaxis, :] / (r2 * sqrt(r2));
        vel = vel + 0.001 * sum(d * pull[:, :, newaxis], 1);
        pos = pos + 0.001 * vel;
    }
    [pos, vel]
}
