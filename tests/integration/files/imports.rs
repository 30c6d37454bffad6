//! Scripts that import others.

use std::fs;

use crate::harness::session;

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
