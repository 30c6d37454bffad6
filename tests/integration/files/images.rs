//! PNG and JPEG images.

use png::{BitDepth, ColorType, Encoder, Info};

use super::{Folder, refused_early};

fn png(width: u32, height: u32, data: &[u8], describe: impl FnOnce(&mut Info)) -> Folder {
    let (mut contents, mut info) = (Vec::new(), Info::with_size(width, height));
    describe(&mut info);
    let mut writer = Encoder::with_info(&mut contents, info).unwrap().write_header().unwrap();
    writer.write_image_data(data).unwrap();
    writer.finish().unwrap();
    Folder::with("a.png", contents)
}

fn exif(orientation: u8) -> Vec<u8> {
    [b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0", &[orientation][..], &[0; 6]].concat()
}

#[test]
fn a_png_keeps_its_depth_and_channels() {
    let script = "let count = 0;
         for dtype in [u8, u16] {
             for shape in [[3, 20], [3, 10, 2], [4, 5, 3], [5, 3, 4]] {
                 let a = (arange(60) * 1031).astype(dtype).reshape(shape);
                 save(`a.png`, a);
                 let b = load(`a.png`);
                 count += b.dtype == dtype && b.shape == a.shape && all(a == b);
             }
         }
         let mask = (arange(57) % 5 > 1).reshape(3, 19);
         save(`a.png`, mask);
         [count, load(`a.png`).dtype == bool, all(load(`a.png`) == mask)]";
    Folder::new().shows(script, "[8, true, true]");
}

#[test]
fn sixteen_bits_are_big_endian_and_a_palette_becomes_colours() {
    let deep = png(1, 1, &[1, 2], |info| info.bit_depth = BitDepth::Sixteen);
    deep.shows("load(`a.png`)", "[[258]]");
    let indexed = png(2, 1, &[0b1000_0000], |info| {
        (info.color_type, info.bit_depth) = (ColorType::Indexed, BitDepth::One);
        info.palette = Some(vec![1, 2, 3, 4, 5, 6].into());
    });
    indexed.shows("load(`a.png`).to_list()", "[[[4, 5, 6], [1, 2, 3]]]");
}

#[test]
fn floats_run_from_zero_to_one_and_integers_keep_their_values() {
    let folder = Folder::new();
    let saved = |arguments| format!("save(`a.png`, {arguments}); load(`a.png`).to_list()");
    folder.shows(&saved("[[0.0, 0.5, 1.0000001]]"), "[[0, 128, 255]]");
    folder.shows(&saved("[[0.0, 0.5, 1.0]], #{ dtype: u16 }"), "[[0, 32768, 65535]]");
    folder.shows(&saved("[[0, 7, 255]]"), "[[0, 7, 255]]");
    folder.shows(&saved("[[[true, false, true]]]"), "[[[255, 0, 255]]]");
}

#[test]
fn what_an_image_cannot_hold_is_refused() {
    let folder = Folder::new();
    folder.fails(
        "save(`a.png`, [[0.0, 255.0]])",
        "runs from 0 to 255: rescale it, or use clip(a, 0, 1)",
    );
    folder.fails("save(`a.png`, [[-1, 7]])", "must run from 0 to 255");
    folder.fails("save(`a.png`, [[0.0, nan]])", "cannot hold NaN");
    folder.fails("save(`a.png`, zeros([3, 8, 8]))", "not [3, 8, 8]");
    folder.fails("save(`a.png`, zeros([0, 8]))", "not 0 and 8");
    folder.fails("save(`a.jpg`, zeros([8, 8, 4]))", "no alpha channel");
    folder.fails("save(`a.jpg`, zeros([8, 8], u16))", "8 bits a channel");
    folder.fails("save(`a.jpg`, zeros([1, 70000]))", "1 to 65535 pixels");
    folder.fails("save(`a.jpg`, zeros([8, 8]), #{ quality: 0 })", "from 1 to 100");
    assert_eq!(folder.count(), 0);
}

#[test]
fn a_jpeg_comes_back_close() {
    let script = "let grey = linspace(0, 1, 600).reshape(20, 30);
         [grey, stack([grey, 1 - grey, grey * 0], 2)].map(|a| {
             save(`a.JPEG`, a);
             let b = load(`a.JPEG`);
             b.dtype == u8 && b.shape == a.shape && max(abs(b / 255 - a)) < 0.03
         })";
    Folder::new().shows(script, "[true, true]");
}

#[test]
fn a_photo_loads_upright() {
    let turned = [
        "[[1, 2, 3], [4, 5, 6]]",
        "[[3, 2, 1], [6, 5, 4]]",
        "[[6, 5, 4], [3, 2, 1]]",
        "[[4, 5, 6], [1, 2, 3]]",
        "[[1, 4], [2, 5], [3, 6]]",
        "[[4, 1], [5, 2], [6, 3]]",
        "[[6, 3], [5, 2], [4, 1]]",
        "[[3, 6], [2, 5], [1, 4]]",
    ];
    for (orientation, expected) in (1..).zip(turned) {
        let describe = |info: &mut Info| info.exif_metadata = Some(exif(orientation).into());
        assert_eq!(
            png(3, 2, &[1, 2, 3, 4, 5, 6], describe).value("load(`a.png`).to_list()"),
            expected
        );
    }

    let folder = Folder::new();
    folder.value("save(`a.jpg`, zeros([8, 16, 3]))");
    let (plain, exif) = (folder.read("a.jpg"), exif(6));
    let marker = [b"\xff\xe1\0", &[8 + exif.len() as u8][..], b"Exif\0\0"].concat();
    let photo = [&plain[..2], &marker, &exif, &plain[2..]].concat();
    Folder::with("a.jpg", photo).shows("load(`a.jpg`).shape", "[16, 8, 3]");
}

#[test]
fn the_contents_decide_between_png_and_jpeg() {
    let misnamed = Folder::with("a.jpg", png(1, 1, &[9], |_| {}).read("a.png"));
    assert_eq!(misnamed.value("load(`a.jpg`)"), "[[9]]");
    Folder::with("a.png", "<html>").fails("load(`a.png`)", "not a PNG or JPEG image");
}

#[test]
fn a_bomb_is_refused_before_anything_is_allocated() {
    refused_early(&png(2000, 1000, &vec![0; 2_000_000], |_| {}), "load(`a.png`)", "over the limit");

    let folder = Folder::new();
    folder.value("save(`a.jpg`, zeros([8, 8]))");
    let mut contents = folder.read("a.jpg");
    let frame = contents.windows(2).position(|marker| marker == b"\xff\xc0").unwrap();
    contents[frame + 5..][..4].fill(0xf0);
    refused_early(&Folder::with("a.jpg", contents), "load(`a.jpg`)", "cannot hold 61680 x 61680");
}
