// Conjugate gradients on a periodic grid. The host reads the residual after each step, as a test
// of convergence would.

fn run(state, steps) {
    let x = state[0];
    let r = state[1];
    let p = state[2];
    let rr = state[3];
    for step in 0..steps {
        let ap = 4.01 * p - roll(p, 1, 0) - roll(p, -1, 0) - roll(p, 1, 1) - roll(p, -1, 1);
        let alpha = rr / sum(p * ap);
        r = r - alpha * ap;
        let rr_next = sum(r * r);
        x = x + alpha * p;
        p = r + rr_next / rr * p;
        rr = rr_next;
        rr.item();
    }
    [x, r, p, rr]
}
