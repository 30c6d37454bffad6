// Removes each grid point's linear trend: three reductions along the first of three axes.

fn run(state, steps) {
    let field = state[0];
    let years = state[1];
    let results = [];
    for step in 0..steps {
        let t = (years - mean(years))[:, newaxis, newaxis];
        let anomaly = field - mean(field, 0);
        let slope = sum(t * anomaly, 0) / sum(t * t);
        let residual = anomaly - slope * t;
        results = compute([residual / amax(abs(residual), 0), slope]);
    }
    results
}
