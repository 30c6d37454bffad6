// Escape counts of the Mandelbrot set: an elementwise recurrence over three arrays.

fn run(state, steps) {
    let x = state[0];
    let y = state[1];
    let count = state[2];
    let cx = state[3];
    let cy = state[4];
    for step in 0..steps {
        let inside = x * x + y * y <= 4;
        let x_next = where(inside, x * x - y * y + cx, x);
        y = where(inside, 2 * x * y + cy, y);
        x = x_next;
        count = count + inside;
    }
    [x, y, count]
}
