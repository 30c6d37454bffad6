// The prices of European calls and puts: one long elementwise chain with two results.

fn run(state, steps) {
    let spot = state[0];
    let strike = state[1];
    let years = state[2];
    let rate = 0.02;
    let vol = 0.3;
    let results = [];
    for step in 0..steps {
        let root = vol * sqrt(years);
        let d1 = (log(spot / strike) + (rate + 0.5 * vol * vol) * years) / root;
        let d2 = d1 - root;
        let n1 = 0.5 + 0.5 * erf(d1 * 0.7071067811865476);
        let n2 = 0.5 + 0.5 * erf(d2 * 0.7071067811865476);
        let discounted = strike * exp(-rate * years);
        results = compute([spot * n1 - discounted * n2, discounted * (1 - n2) - spot * (1 - n1)]);
    }
    results
}
