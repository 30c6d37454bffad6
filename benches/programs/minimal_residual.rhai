// Minimal residuals for convection and diffusion in a periodic box. The host reads the
// largest residual after each step.

fn run(state, steps) {
    let x = state[0];
    let r = state[1];
    let size = state[2];
    let diagonal = state[3];
    for step in 0..steps {
        let z = r / diagonal;
        let upwind = roll(z, 1, 0) + roll(z, 1, 1) + roll(z, 1, 2);
        let downwind = roll(z, -1, 0) + roll(z, -1, 1) + roll(z, -1, 2);
        let az = diagonal * z - 1.3 * upwind - 0.7 * downwind;
        let alpha = sum(az * r) / sum(az * az);
        r = r - alpha * az;
        x = x + alpha * z;
        size = amax(abs(r));
        size.item();
    }
    [x, r, size]
}
