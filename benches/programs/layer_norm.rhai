// Layer normalisation and GELU, on rows of an odd length.

fn run(state, steps) {
    let x = state[0];
    let gain = state[1];
    let bias = state[2];
    let results = [];
    for step in 0..steps {
        let centred = x - mean(x, #{ axis: 1, keepdims: true });
        let spread = sqrt(mean(centred * centred, #{ axis: 1, keepdims: true }) + 1e-5);
        let y = centred / spread * gain + bias;
        results = compute([0.5 * y * (1 + tanh(0.7978845608028654 * (y + 0.044715 * y * y * y)))]);
    }
    results
}
