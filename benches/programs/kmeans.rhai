// Lloyd's k-means: distances by broadcasting, then new centres by a one-hot product.

fn run(state, steps) {
    let centres = state[0];
    let points = state[1];
    let ids = state[2];
    for step in 0..steps {
        let d = points[:, newaxis, :] - centres[newaxis, :, :];
        let nearest = argmin(sum(d * d, 2), 1);
        let member = (nearest[:, newaxis] == ids[newaxis, :]).astype(points.dtype);
        centres = member.T @ points / (sum(member, 0)[:, newaxis] + 1e-9);
    }
    [centres]
}
