// Logistic regression by gradient descent: two products of a tall matrix with a vector.

fn run(state, steps) {
    let w = state[0];
    let x = state[1];
    let y = state[2];
    for step in 0..steps {
        let p = 1 / (1 + exp(-(x @ w)));
        w = w - 0.5 / x.shape[0] * ((p - y) @ x);
    }
    [w]
}
