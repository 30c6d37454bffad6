// Trains a perceptron of two layers: five small matrix products a step.

fn run(state, steps) {
    let w1 = state[0];
    let w2 = state[1];
    let x = state[2];
    let onehot = state[3];
    for step in 0..steps {
        let pre = x @ w1;
        let hidden = pre * (pre > 0);
        let logits = hidden @ w2;
        let e = exp(logits - amax(logits, #{ axis: 1, keepdims: true }));
        let p = e / sum(e, #{ axis: 1, keepdims: true });
        let delta = (p - onehot) / x.shape[0];
        w1 = w1 - 0.1 * (x.T @ (delta @ w2.T * (pre > 0)));
        w2 = w2 - 0.1 * (hidden.T @ delta);
    }
    [w1, w2]
}
