// Finds where each block of a video frame came from, by the least absolute difference, in `i16`.

fn run(state, steps) {
    let frame = state[0];
    let previous = state[1];
    let block = 16;
    let reach = 3;
    let results = [];
    for step in 0..steps {
        let rows = floor_divide(frame.shape[0] - 2 * reach, block);
        let columns = floor_divide(frame.shape[1] - 2 * reach, block);
        let height = rows * block;
        let width = columns * block;
        let target = frame[reach:reach + height, reach:reach + width];
        let candidates = [];
        for y in 0..2 * reach + 1 {
            for x in 0..2 * reach + 1 {
                let error = abs(target - previous[y:y + height, x:x + width]);
                candidates.push(sum(error.reshape(rows, block, columns, block), [1, 3]));
            }
        }
        let costs = stack(candidates);
        results = compute([argmin(costs, 0), amin(costs, 0)]);
    }
    results
}
