// Fits a mixture of seven Gaussians in five dimensions by expectation and maximisation, in `f64`.

fn run(state, steps) {
    let means = state[0];
    let variances = state[1];
    let shares = state[2];
    let x = state[3];
    for step in 0..steps {
        let d = x[:, newaxis, :] - means[newaxis, :, :];
        let p = softmax(log(shares) - 0.5 * sum(d * d / variances + log(variances), 2), 1);
        let counts = sum(p, 0);
        means = p.T @ x / counts[:, newaxis];
        variances = p.T @ (x * x) / counts[:, newaxis] - means * means + 1e-3;
        shares = counts / x.shape[0];
    }
    [means, variances, shares]
}
