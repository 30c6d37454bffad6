// Sinkhorn's scaling for optimal transport: sums of one matrix by rows, then by columns.

fn run(state, steps) {
    let u = state[0];
    let v = state[1];
    let kernel = state[2];
    let supply = state[3];
    let demand = state[4];
    for step in 0..steps {
        u = supply / sum(kernel * v[newaxis, :], 1);
        v = demand / sum(kernel * u[:, newaxis], 0);
    }
    [u, v]
}
