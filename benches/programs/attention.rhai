// Causal attention with seven heads: batches of matrix products on transposed arrays.

fn run(state, steps) {
    let causal = state[3];
    let heads = 7;
    let batch = state[0].shape[0];
    let tokens = state[0].shape[1];
    let width = state[0].shape[2];
    let results = [];
    for step in 0..steps {
        let q = state[0].reshape(batch, tokens, heads, -1).transpose(0, 2, 1, 3);
        let k = state[1].reshape(batch, tokens, heads, -1).transpose(0, 2, 1, 3);
        let v = state[2].reshape(batch, tokens, heads, -1).transpose(0, 2, 1, 3);
        let scores = where(causal, q @ k.mT / sqrt(width / heads), -inf);
        let e = exp(scores - amax(scores, #{ axis: 3, keepdims: true }));
        let mixed = e / sum(e, #{ axis: 3, keepdims: true }) @ v;
        results = compute([mixed.transpose(0, 2, 1, 3).reshape(batch, tokens, width)]);
    }
    results
}
