// Draws the Mandelbrot set to a .png or .svg file.
//
//     arrhai scripts/mandelbrot.rhai FILE [WIDTH=2000]

if args.len() < 1 {
    throw "usage: arrhai mandelbrot.rhai FILE [WIDTH=2000]";
}
let width = if args.len() > 1 { parse_int(args[1]) } else { 2000 };

let extent = [-2.2, 0.8, -1.125, 1.125];
let re = linspace(extent[0], extent[1], width);
let im = linspace(extent[2], extent[3], width * 3 / 4)[:, newaxis];

// Iterates z = z * z + c, and counts each point's steps until it escapes.
let x = zeros([len(im), width]);
let y = x;
let steps = x;
for step in 0..120 {
    let stays = x * x + y * y < 256;
    let next = x * x - y * y + re;
    y = where(stays, 2 * x * y + im, y);
    x = where(stays, next, x);
    steps += stays;
}

// How far a point overshot tells the fraction of a step. Those that never left are black.
let square = x * x + y * y;
let smooth = where(square < 256, 1, steps + 3 - log2(log(square)));

imshow(smooth, #{
    cmap: "inferno", norm: "log", vmin: 3, vmax: 100, origin: "lower", extent: extent,
    title: "The Mandelbrot set", xlabel: "Re c", ylabel: "Im c", size: [720, 520], file: args[0],
});
