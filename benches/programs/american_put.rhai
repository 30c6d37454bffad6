// Prices American puts on binomial trees, a row each, in `f64`. The rows keep their length, and the
// price ends up in the first column.

fn run(state, steps) {
    let values = state[0];
    let prices = state[1];
    let strike = state[2];
    let up = state[3];
    let chance = state[4];
    let discount = state[5];
    for step in 0..steps {
        prices = prices * up;
        let held = discount * (chance * values[:, 1:] + (1 - chance) * values[:, :-1]);
        let best = maximum(held, strike - prices[:, :-1]);
        values[:, :-1] = best;
    }
    [values, prices]
}
