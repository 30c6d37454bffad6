// Flow through a porous medium by the lattice Boltzmann method, with nine directions a cell.

fn run(state, steps) {
    let uy = state[0];
    let ux = state[1];
    let density = state[2];
    let f = state[3];
    let solid = state[4];
    let cy = state[5];
    let cx = state[6];
    let weights = state[7];
    let directions = [[-1, -1], [-1, 0], [-1, 1], [0, -1], [0, 0], [0, 1], [1, -1], [1, 0], [1, 1]];
    for step in 0..steps {
        let cu = 3 * (cx * ux + cy * uy);
        let equilibrium = density * weights * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy));
        f = where(solid, flip(f, 0), f - 1.2 * (f - equilibrium));
        f = stack(directions.map(|shift, i| roll(f[i], shift, [0, 1])));
        density = sum(f, 0);
        uy = sum(f * cy, 0) / density;
        ux = sum(f * cx, 0) / density;
    }
    [uy, ux, density, f]
}
