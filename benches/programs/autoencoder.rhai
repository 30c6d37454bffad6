// Trains a denoising autoencoder with biases and momentum: five small matrix products a step.

fn run(state, steps) {
    let w1 = state[0];
    let b1 = state[1];
    let w2 = state[2];
    let b2 = state[3];
    let m1 = state[4];
    let m2 = state[5];
    let noisy = state[6];
    let clean = state[7];
    for step in 0..steps {
        let code = tanh(noisy @ w1 + b1);
        let out = 1 / (1 + exp(-(code @ w2 + b2)));
        let d2 = (out - clean) * out * (1 - out) / clean.shape[0];
        let d1 = d2 @ w2.T * (1 - code ** 2);
        m1 = 0.9 * m1 + noisy.T @ d1;
        m2 = 0.9 * m2 + code.T @ d2;
        b1 = b1 - 0.05 * sum(d1, 0);
        b2 = b2 - 0.05 * sum(d2, 0);
        w1 = w1 - 0.05 * m1;
        w2 = w2 - 0.05 * m2;
    }
    [w1, b1, w2, b2, m1, m2]
}
