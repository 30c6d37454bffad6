// The softmax of each row: two reductions along the contiguous axis.

fn run(state, steps) {
    let x = state[0];
    let results = [];
    for step in 0..steps {
        let e = exp(x - amax(x, #{ axis: 1, keepdims: true }));
        results = compute([e / sum(e, #{ axis: 1, keepdims: true })]);
    }
    results
}
