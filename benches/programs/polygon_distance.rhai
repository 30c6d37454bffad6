// The distance from each point to a polygon: 0 inside, where a ray crosses an odd number of sides.

fn run(state, steps) {
    let points = state[0];
    let corners = state[1];
    let results = [];
    for step in 0..steps {
        let sides = roll(corners, -1, 0) - corners;
        let sx = sides[:, 0];
        let sy = sides[:, 1];
        let dx = points[:, :1] - corners[:, 0];
        let dy = points[:, 1:] - corners[:, 1];
        let along = clip((dx * sx + dy * sy) / (sx * sx + sy * sy), 0, 1);
        let distance = sqrt(amin((dx - along * sx) ** 2 + (dy - along * sy) ** 2, 1));
        let crosses = ((dy < 0) != (dy < sy)) & (dx < dy * sx / sy);
        results = compute([where(sum(crosses, 1) % 2 == 1, 0.0, distance)]);
    }
    results
}
