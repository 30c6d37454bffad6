//! Kernels whose threads work together, at sizes that are small enough for Oclgrind.

use crate::harness::shows;

#[test]
fn rows_of_any_length_are_reduced_and_read_again() {
    shows(
        "[5, 33, 70, 257, 1100, 9001].all(|length| {
             let a = compute(arange(3 * length).reshape(3, -1) % length);
             let total = sum(a - amax(a, #{ axis: 1, keepdims: true }), 1);
             all(total == -length * (length - 1) / 2) && all(argmax(a, 1) == length - 1)
         })",
        "true",
    );
}

#[test]
fn long_columns_and_whole_arrays_are_reduced_in_parts() {
    shows(
        "[3, 37].all(|width| {
             let a = compute(arange(1001)[:, newaxis] + arange(width));
             all(sum(a, 0) == 500500 + 1001 * arange(width)) && argmin(-a) == a.size - 1
         })",
        "true",
    );
}

#[test]
fn products_with_ragged_tiles_match_their_sums() {
    shows(
        "let a = compute((arange(67 * 35) % 7).reshape(67, 35).astype(f32));
         let b = compute((arange(35 * 19) % 5).reshape(35, 19).astype(f32));
         let expected = compute(sum(a[:, :, newaxis] * b, 1));
         all(a @ b == expected) && all(b.T @ a.T == expected.T)",
        "true",
    );
}
