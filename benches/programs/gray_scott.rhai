// Gray-Scott reaction and diffusion on a torus: two coupled fields of `f64`.

fn laplacian(a) {
    roll(a, 1, 0) + roll(a, -1, 0) + roll(a, 1, 1) + roll(a, -1, 1) - 4 * a
}

fn run(state, steps) {
    let u = state[0];
    let v = state[1];
    let feed = 0.035;
    let kill = 0.06;
    for step in 0..steps {
        let reaction = u * v * v;
        u = u + 0.16 * laplacian(u) - reaction + feed * (1 - u);
        v = v + 0.08 * laplacian(v) + reaction - (feed + kill) * v;
    }
    [u, v]
}
