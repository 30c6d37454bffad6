// Gives each column a mean of 0 and a variance of 1: two reductions along the strided axis.

fn run(state, steps) {
    let x = state[0];
    let results = [];
    for step in 0..steps {
        let centred = x - mean(x, 0);
        results = compute([centred / sqrt(mean(centred * centred, 0) + 1e-5)]);
    }
    results
}
