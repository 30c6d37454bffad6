// The correlations of returns with gaps, each pair over the rows where both are known, in `f64`.

fn run(state, steps) {
    let prices = state[0];
    let results = [];
    for step in 0..steps {
        let returns = log(prices[1:] / prices[:-1]);
        let missing = isnan(returns);
        let x = where(missing, 0.0, returns);
        let present = (!missing).astype(x.dtype);
        let pairs = present.T @ present;
        let means = x.T @ present / pairs;
        let variances = (x * x).T @ present / pairs - means * means;
        results = compute([(x.T @ x / pairs - means * means.T) / sqrt(variances * variances.T)]);
    }
    results
}
