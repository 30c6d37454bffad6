// Great-circle distances and bearings: an elementwise chain of f64 with two results.

fn run(state, steps) {
    let lat1 = state[0];
    let lon1 = state[1];
    let lat2 = state[2];
    let lon2 = state[3];
    let rad = pi / 180;
    let results = [];
    for step in 0..steps {
        let p1 = lat1 * rad;
        let p2 = lat2 * rad;
        let dl = (lon2 - lon1) * rad;
        let a = sin((p2 - p1) / 2) ** 2 + cos(p1) * cos(p2) * sin(dl / 2) ** 2;
        let east = sin(dl) * cos(p2);
        let north = cos(p1) * sin(p2) - sin(p1) * cos(p2) * cos(dl);
        results = compute([2 * 6371 * arcsin(sqrt(a)), arctan2(east, north) / rad]);
    }
    results
}
