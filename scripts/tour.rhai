// A tour of arrhai. It checks each thing that it shows.
//
//     arrhai scripts/tour.rhai

print(`Running on ${device()}`);

print("\n-- Arrays have a shape and a dtype, and broadcast as in NumPy");
let a = arange(12).reshape([3, 4]).astype(f32);
let scaled = a * array([1, 10, 100, 1000], f32) + 0.5;
print(scaled);
assert(scaled.shape == [3, 4], "a row broadcasts over a matrix");
assert(scaled.dtype == f32, "a plain number does not widen an array");

print("\n-- Slices read and assign");
let board = zeros([4, 6], u8);
board[::2, 1::2] = 1;
board[1::2, ::2] = 1;
print(board);
assert(all(board[::-1] == 1 - board), "upside down, the colours swap");

print("\n-- Arrays are values: a write changes one variable");
let edited = a;
edited[0] = -1;
print(`${edited[0]} and ${a[0]}`);
assert(a[0, 3] == 3, "the original is unchanged");

print("\n-- Options go by position, or by name in a map");
print(sum(a, 0));
let centred = a - a.mean(#{ axis: 1, keepdims: true });
print(centred);
assert(all(sum(centred, 1) == 0), "each row now sums to zero");

print("\n-- A 0-d comparison is a plain bool, so it can end a loop");
let targets = array([2.0, 9.0, 1e6]);
let roots = ones_like(targets);
while max(abs(roots * roots / targets - 1)) > 1e-12 {
    roots = (roots + targets / roots) / 2;
}
print(roots);
assert_close(roots, sqrt(targets));

print("\n-- Matrix products, and the standard library");
let weights = linspace(-1, 1, 8).reshape([4, 2]);
let chances = softmax(a @ weights / 10, 1);
print(chances);
assert_close(sum(chances, 1), ones(3));

print("\n-- One seed gives the same random numbers on every device");
seed(1);
let darts = rand([1000000, 2], f32);
let estimate = 4 * mean(norm(darts, #{ axis: 1 }) < 1).item();
print("pi is about " + format(estimate, ".3f"));
assert(abs(estimate - pi) < 0.01, "a million darts give two decimals");

print("\n-- A chain of elementwise operations is one kernel");
let x = compute(linspace(-3, 3, 1000000));
let before = kernel_stats().launches;
let wave = compute(exp(-x * x / 2) * cos(5 * x) + 1);
let launches = kernel_stats().launches - before;
print(`${launches} launch`);
assert(launches == 1, "the chain is fused");

print("\n-- Memory goes with the last value that refers to it");
let live = mem_stats().live_bytes;
{
    let scratch = compute(wave * 2);
    assert(mem_stats().live_bytes >= live + scratch.nbytes, "the block holds a buffer");
}
assert(mem_stats().live_bytes == live, "the end of the block released it");
mem_report();
