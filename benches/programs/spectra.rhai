// The entropy of each pixel's spectrum: three reductions along the last of three axes.

fn run(state, steps) {
    let cube = state[0];
    let results = [];
    for step in 0..steps {
        let above = cube - amin(cube, #{ axis: 2, keepdims: true }) + 1e-3;
        let p = above / sum(above, #{ axis: 2, keepdims: true });
        let entropy = -sum(p * log(p), 2);
        results = compute([entropy, p]);
    }
    results
}
