// Times each kind of plot, from stored arrays to a PNG file, at a small size and a large one.
// `first` includes compiling its kernels, and `download` is for one plot.
//
//     arrhai [--device NAME] benches/plots.rhai FILE.png [POINTS=100000000] [DTYPE=f64]

fn report(name, points, draw) {
    let start = timestamp();
    let before = kernel_stats().bytes_downloaded;
    draw.call();
    let first = format(1000.0 * start.elapsed, "9.1f");
    let download = format(kernel_stats().bytes_downloaded - before, "10d");
    let median = format(timeit(draw).median_ms, "9.1f");
    name.pad(22, ' ');
    print(`${name} ${format(points, "10d")} ${first} ${median} ${download}`);
}

if args.len() < 1 || args.len() > 3 {
    throw "usage: arrhai plots.rhai FILE.png [POINTS=100000000] [DTYPE=f64]";
}
let file = args[0];
let large = if args.len() > 1 { parse_int(args[1]) } else { 100_000_000 };
let dtype = if args.len() > 2 { args[2] } else { "f64" };

print(`${device()}, ${dtype}`);
print("plot                       points  first ms median ms   download");
seed(1);
for points in [1000, large] {
    let x = compute(randn(points, dtype));
    let y = compute(randn(points, dtype));
    let t = compute(linspace(0, 100, points).astype(dtype));
    let wave = compute(sin(t));
    let side = to_int(sqrt(points));
    let grid = y[:side * side].reshape(side, side);

    report("plot(y)", points, || plot(y, #{ file: file }));
    report("plot(x, y), x sorted", points, || plot(t, y, #{ file: file }));
    report("plot(x, y), x turning", points, || plot(wave, t, #{ file: file }));
    report("plot(x, y), x random", points, || plot(x, y, #{ file: file }));
    report("scatter(x, y)", points, || scatter(x, y, #{ file: file }));
    report("scatter(x, y), with c", points, || scatter(x, y, #{ c: t, file: file }));
    report("hist(x, 100)", points, || hist(x, 100, #{ file: file }));
    report("imshow(a)", side * side, || imshow(grid, #{ file: file }));
}
