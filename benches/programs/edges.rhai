// The edges of a colour image, overlaid with their mirror image: bytes, integers and a transpose.

fn run(state, steps) {
    let image = state[0];
    let weights = state[1];
    let results = [];
    for step in 0..steps {
        let grey = sum(image.astype(weights.dtype) * weights, 2) >> 8;
        let slope = abs(grey[1:, 1:] - grey[:-1, 1:]) + abs(grey[1:, 1:] - grey[1:, :-1]);
        results = compute([clip(slope + slope.T, 0, 255).astype(image.dtype)]);
    }
    results
}
