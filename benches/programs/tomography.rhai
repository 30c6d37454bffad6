// Emission tomography by MLEM: two products of a wide f64 matrix with a vector.

fn run(state, steps) {
    let x = state[0];
    let a = state[1];
    let counts = state[2];
    let sensitivity = state[3];
    for step in 0..steps {
        let ratio = counts / (a @ x + 0.1);
        x = x * (a.T @ ratio) / sensitivity;
    }
    [x]
}
