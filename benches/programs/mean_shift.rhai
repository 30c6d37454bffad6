// Mean shift with a Gaussian kernel: all pairs of a few seeds and many points.

fn run(state, steps) {
    let seeds = state[0];
    let points = state[1];
    for step in 0..steps {
        let d = points[newaxis, :, :] - seeds[:, newaxis, :];
        let w = exp(-sum(d * d, 2) / (2 * 0.4 ** 2));
        seeds = seeds + sum(w[:, :, newaxis] * d, 1) / sum(w, 1)[:, newaxis];
    }
    [seeds]
}
