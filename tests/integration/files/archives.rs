//! Maps of arrays, in `.npz` and `.safetensors` files.

use std::io::{Cursor, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::npy::npy;
use super::{Folder, refused_early};

fn npz(members: &[(&str, Vec<u8>)]) -> Folder {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in members {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(contents).unwrap();
    }
    Folder::with("a.npz", archive.finish().unwrap().into_inner())
}

fn safetensors(header: &str, data: &[u8]) -> Folder {
    let contents = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat();
    Folder::with("a.safetensors", contents)
}

#[test]
fn a_map_survives_each_archive() {
    for (name, options) in
        [("a.npz", "#{}"), ("a.npz", "#{compress: true}"), ("a.safetensors", "#{}")]
    {
        let script = format!(
            "let grid = arange(6).reshape(2, 3);
             let map = #{{ \"layer/é.0\": grid.T.astype(f32), mask: grid > 2, none: grid[:0], step: 7 }};
             save(`{name}`, map, {options});
             let back = load(`{name}`);
             let is_same = back.keys() == map.keys();
             for key in map.keys() {{
                 let a = array(map[key]);
                 let b = back[key];
                 is_same &= a.dtype == b.dtype && a.shape == b.shape && all(a == b);
             }}
             is_same"
        );
        Folder::new().shows(&script, "true");
    }
}

#[test]
fn a_map_in_the_place_of_the_data_is_not_options() {
    Folder::new().shows("save(`a.npz`, #{ rate: [1], data: [2] }); load(`a.npz`).rate", "[1]");
}

#[test]
fn members_keep_their_own_orders() {
    let member = npy("'>u2'", "True", "(2, 2)", &[0, 1, 0, 2, 0, 3, 0, 4]);
    npz(&[("x.npy", member)]).shows("load(`a.npz`).x", "[[1 3]\n [2 4]]");
}

#[test]
fn names_pass_over_what_cannot_be_read() {
    let labels = npy("'<U1'", "False", "(1,)", b"a\0\0\0");
    let folder = npz(&[("x.npy", npy("'|u1'", "False", "(1,)", &[5])), ("labels.npy", labels)]);
    folder.fails("load(`a.npz`)", "\"labels\": unsupported dtype: strings");
    folder.shows("load(`a.npz`, #{ names: `x` }).keys()", "[\"x\"]");
    folder.fails("load(`a.npz`, #{ names: [`y`] })", "the names are \"x\", \"labels\"");

    let header = r#"{"__metadata__":{"format":"pt"},"h":{"dtype":"BF16","shape":[1],"data_offsets":[0,2]},
        "x":{"dtype":"U8","shape":[1],"data_offsets":[2,3]}}"#;
    let folder = safetensors(header, &[0, 0, 9]);
    folder.fails("load(`a.safetensors`)", "\"h\": unsupported dtype: bf16");
    folder.shows("load(`a.safetensors`, #{ names: `x` }).x", "[9]");
}

#[test]
fn a_bomb_is_refused_before_anything_is_allocated() {
    let half = || npy("'|u1'", "False", "(600000,)", &vec![0; 600_000]);
    refused_early(&npz(&[("a.npy", half()), ("b.npy", half())]), "load(`a.npz`)", "over the limit");
    let claim = npy("'|u1'", "False", "(900000,)", &[0; 10]);
    refused_early(&npz(&[("a.npy", claim)]), "load(`a.npz`)", "cut short");

    let header = r#"{"x":{"dtype":"U8","shape":[900000],"data_offsets":[0,900000]}}"#;
    refused_early(
        &safetensors(header, &[0; 10]),
        "load(`a.safetensors`)",
        "10 of its arrays' 900000",
    );
    let header = r#"{"x":{"dtype":"U8","shape":[900000],"data_offsets":[0,1]}}"#;
    refused_early(&safetensors(header, &[0]), "load(`a.safetensors`)", "malformed header");
    refused_early(
        &Folder::with("a.safetensors", [0xff; 9]),
        "load(`a.safetensors`)",
        "header claims",
    );
}

#[test]
fn a_changed_byte_fails_the_checksum() {
    let folder = Folder::new();
    folder.value("save(`a.npz`, #{ x: zeros(1000) })");
    let mut contents = folder.read("a.npz");
    contents[4000] = 1;
    Folder::with("a.npz", contents).fails("load(`a.npz`)", "checksum");
}

#[test]
fn what_a_format_cannot_hold_is_refused() {
    let folder = Folder::new();
    folder.fails("save(`a.npz`, ones(2))", "holds a map of arrays");
    folder.fails("save(`a.npy`, #{ x: ones(2) })", "holds one array");
    folder.fails("save(`a.npz`, #{ x: [`text`] })", "`x` is text");
    folder.fails("save(`a.npz`, #{ x: #{ y: 1 } })", "`x`: expected an array");
    folder.fails("save(`a.safetensors`, #{ __metadata__: 1 })", "reserves the name");
    assert_eq!(folder.count(), 0);
}
