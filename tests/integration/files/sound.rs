//! WAV files.

use super::{Folder, refused_early};

/// One channel at 8 kHz, after a chunk of odd length.
fn wav(code: u8, bytes: u8, claimed: u32, data: &[u8]) -> Folder {
    let rates = [8000_u32, 8000 * u32::from(bytes)].map(u32::to_le_bytes).concat();
    let format = [&[code, 0, 1, 0], &rates[..], &[bytes, 0, 8 * bytes, 0]].concat();
    let start = b"RIFF\xff\xff\xff\xffWAVEnote\x01\0\0\0x\0fmt \x10\0\0\0";
    Folder::with("a.wav", [start, &format[..], b"data", &claimed.to_le_bytes(), data].concat())
}

#[test]
fn samples_and_their_rate_survive_a_file() {
    let script = "let count = 0;
         for dtype in [u8, i16, i32, f32, f64] {
             for shape in [[15], [5, 3]] {
                 let a = (arange(15) * 7).astype(dtype).reshape(shape);
                 save(`a.wav`, a, #{ rate: 22050 });
                 save(`b.wav`, load(`a.wav`));
                 let b = load(`b.wav`);
                 count += b.rate == 22050 && b.data.dtype == dtype && b.data.shape == shape && all(a == b.data);
             }
         }
         count";
    Folder::new().shows(script, "10");
}

#[test]
fn samples_of_24_bits_fill_the_high_bytes() {
    wav(1, 3, 6, &[1, 0, 0, 0xff, 0xff, 0xff]).shows("load(`a.wav`).data.to_list()", "[256, -256]");
}

#[test]
fn a_streamed_file_runs_to_its_end() {
    wav(1, 2, u32::MAX, &[1, 0, 2, 0]).shows("load(`a.wav`).data", "[1 2]");
}

#[test]
fn what_cannot_be_read_or_held_is_refused() {
    refused_early(&wav(1, 2, 4000, &[0; 4]), "load(`a.wav`)", "4 of its samples' 4000 bytes");
    wav(7, 1, 1, &[0]).fails("load(`a.wav`)", "convert it to PCM");
    let folder = Folder::new();
    folder.fails("save(`a.wav`, zeros(4))", "#{ rate: 44100 }");
    folder.fails("save(`a.wav`, zeros(4), #{ rate: 0 })", "not a possible `rate`");
    folder.fails("save(`a.wav`, arange(4), #{ rate: 8000 })", "not i64: use astype");
    folder.fails("save(`a.wav`, zeros([2, 8000]), #{ rate: 8000 })", "a.T swaps");
    folder.fails("save(`a.wav`, #{ data: zeros(4) })", "must be #{ data, rate }");
}
