//! `.npy` files.

use super::{Folder, refused_early};

pub fn npy(dtype: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {dtype}, 'fortran_order': {fortran}, 'shape': {shape}}}");
    [b"\x93NUMPY\x02\0", &(header.len() as u32).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[track_caller]
fn loads(contents: &[u8], expected: &str) {
    Folder::with("a.npy", contents).shows("load(`a.npy`)", expected);
}

#[track_caller]
fn refused(contents: &[u8], cause: &str) {
    refused_early(&Folder::with("a.npy", contents), "load(`a.npy`)", cause);
}

#[test]
fn every_dtype_and_odd_shape_survives_a_file() {
    let script = "let count = 0;
         for dtype in [bool, u8, i8, u16, i16, u32, i32, u64, i64, f32, f64] {
             let grid = array([[-1, 0, 1], [2, 3, 4]]).astype(dtype);
             for a in [grid.T, grid[:0], grid[1, 1:2]] {
                 save(`a.npy`, a);
                 let b = load(`a.npy`);
                 count += b.dtype == dtype && b.shape == a.shape && all(a == b);
             }
         }
         save(`a.NPY`, 2.5);
         [count, load(`a.NPY`).shape, load(`a.NPY`).item()]";
    Folder::new().shows(script, "[33, [], 2.5]");
}

#[test]
fn elements_become_little_endian_and_bools_zero_or_one() {
    loads(&npy("'>u2'", "False", "()", &[1, 2]), "258");
    loads(&npy("'>i4'", "False", "(1,)", &(-2_i32).to_be_bytes()), "[-2]");
    loads(&npy("'>f8'", "False", "(1,)", &1.5_f64.to_be_bytes()), "[1.5]");
    let flags = Folder::with("a.npy", npy("'|b1'", "False", "(2,)", &[0, 7]));
    flags.shows("load(`a.npy`).astype(u8)", "[0 1]");
}

#[test]
fn a_fortran_order_file_loads_with_its_own_shape() {
    loads(&npy("'|u1'", "True", "(2, 3)", &[1, 2, 3, 4, 5, 6]), "[[1 3 5]\n [2 4 6]]");
}

#[test]
fn an_array_of_many_pieces_moves_once_each_way() {
    let script = "let a = compute(arange(2_500_003));
         let before = kernel_stats();
         save(`a.npy`, a[1:]);
         let b = load(`a.npy`);
         let after = kernel_stats();
         [after.bytes_downloaded - before.bytes_downloaded, after.bytes_uploaded - before.bytes_uploaded,
          after.launches - before.launches, all(a[1:] == b)]";
    Folder::new().shows(script, "[20000016, 20000016, 0, true]");
}

#[test]
fn an_unsupported_dtype_is_named() {
    refused(&npy("'<f2'", "False", "()", &[]), "f16");
    refused(&npy("'<c8'", "False", "()", &[]), "complex");
    refused(&npy("'|O'", "False", "()", &[]), "objects");
    refused(&npy("[('x', '<f4')]", "False", "()", &[]), "structured");
}

#[test]
fn a_file_must_hold_what_it_claims_within_the_limit() {
    refused(b"1,2,3", "a.npy: not an npy file");
    refused(b"\x93NUMPY\x01\0\xff\0{", "cut short");
    refused(b"\x93NUMPY\x02\0\xff\xff\xff\xff", "header claims 4294967295 bytes");
    refused(&npy("'<f8'", "False", "(2,)", &[0; 15]), "15 of its array's 16 bytes");
    refused(&npy("'|u1'", "False", "(1000001,)", &vec![0; 1_000_001]), "over the limit");
}

#[test]
fn a_hostile_shape_is_an_error() {
    let with_shape = |shape: &str| npy("'<f8'", "False", shape, &[]);
    refused(&with_shape("(4294967296, 4294967296, 0)"), "too large");
    refused(&with_shape("(0xffffffffff, 0xffffffffff)"), "bad extent");
    refused(&with_shape(&format!("({}+1.0,)", "9".repeat(400))), "malformed");
    refused(&with_shape(&"[".repeat(9000)), "malformed");
}
