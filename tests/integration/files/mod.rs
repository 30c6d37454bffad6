//! `.npy` files and imports.

use std::fs;

use crate::harness::{fails, session, shows};

#[test]
fn every_dtype_and_odd_shape_survives_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let script = format!(
        "let path = {:?};
         let count = 0;
         for dtype in [bool, u8, i16, u64, f32, f64] {{
             let grid = arange(6).reshape(2, 3).astype(dtype);
             for a in [grid.T, grid[:0], grid[1, 1:2]] {{
                 save(path, a);
                 let b = load(path);
                 count += b.dtype == dtype && b.shape == a.shape && all(a == b);
             }}
         }}
         count",
        folder.path().join("a.npy")
    );
    shows(&script, "18");
}

#[test]
fn a_fortran_order_file_loads_with_its_own_shape() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("columns.npy");
    let header = b"{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }\n";
    let start = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..]].concat();
    fs::write(&path, [&start, &header[..], &[1, 2, 3, 4, 5, 6]].concat()).unwrap();
    shows(&format!("load({path:?})"), "[[1 3 5]\n [2 4 6]]");
}

#[test]
fn bad_files_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("text.npy"), "1, 2, 3").unwrap();
    fails(&format!("load({:?})", path("text.npy")), "text.npy: ");
    fails(&format!("load({:?})", path("missing.npy")), "missing.npy: ");
    fails(&format!("save({:?}, ones(1))", path("a.csv")), "must end in .npy");
    fails(&format!("save({:?}, ones(1))", path("nowhere/a.npy")), "a.npy: ");
}

#[test]
fn imports_resolve_beside_the_file_and_speak_the_dialect() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text| fs::write(folder.path().join(name), text).unwrap();
    fs::create_dir(folder.path().join("lib")).unwrap();
    write("lib/first.rhai", "export const START = 1;");
    write("lib/cut.rhai", "import \"first\" as first;\nfn tail(a) {\n    a[first::START::]\n}");
    write("good.rhai", "\u{feff}import \"lib/cut\" as cut;\r\nsum(cut::tail(arange(4))).item()");
    write("bad.rhai", "import \"lib/cut\" as cut;\ncut::tail(array(1));");
    write("cycle.rhai", "import \"cycle\" as again;");

    let mut session = session("cpu");
    let mut run = |name| {
        session.run::<arrhai::rhai::Dynamic>(&session.compile_file(folder.path().join(name))?)
    };
    assert_eq!(run("good.rhai").unwrap().as_int(), Ok(6));
    let error = run("bad.rhai").unwrap_err().to_string();
    assert!(error.contains("cut.rhai:3:") && error.contains("bad.rhai:2:"), "{error}");
    assert!(run("cycle.rhai").unwrap_err().message().contains("imports itself"));
}
