// A self-organising map of an image's colours: each pixel pulls its winner and the neighbours.

fn run(state, steps) {
    let palette = state[0];
    let image = state[1];
    let ids = state[2];
    for step in 0..steps {
        let pixels = image.reshape(-1, 3).astype(palette.dtype) / 255;
        let winner = argmin(sum(abs(pixels[:, newaxis, :] - palette[newaxis, :, :]), 2), 1);
        let apart = (winner[:, newaxis] - ids[newaxis, :]).astype(palette.dtype);
        let pull = 1 / (1 + apart ** 4);
        palette = 0.5 * palette + 0.5 * (pull.T @ pixels) / sum(pull, 0)[:, newaxis];
    }
    [palette]
}
