//! What holds for every format: errors, damaged files and interrupts.

use std::sync::mpsc::{self, TryRecvError};
use std::thread;

use arrhai::ErrorKind;

use super::Folder;
use crate::harness::attempt;

/// Each binary format, and how to save `a` in it.
const SAVES: [(&str, &str); 7] = [
    ("a.npy", "a"),
    ("a.npz", "#{ x: a }"),
    ("a.npz", "#{ x: a }, #{ compress: true }"),
    ("a.safetensors", "#{ x: a }"),
    ("a.png", "a"),
    ("a.jpg", "a"),
    ("a.wav", "a.reshape(-1), #{ rate: 8000 }"),
];

#[test]
fn bad_paths_and_options_are_named() {
    let folder = Folder::new();
    folder.fails("load(`missing.npy`)", "missing.npy: ");
    folder.fails("save(`nowhere/a.npy`, ones(1))", "nowhere/a.npy: ");
    folder.fails("save(`a.xlsx`, ones(1))", "a.xlsx: the name must end in one of .npy .npz");
    folder.fails("load(`a.npy`, #{ usecols: 0 })", "`usecols` is only for .csv .tsv .txt");
    folder.fails("save(`a.png`, eye(2), #{ quality: 50 })", "`quality` is only for .jpg .jpeg");
    folder.fails("load_table(`a.npy`)", "use load");
}

#[test]
fn a_failed_save_leaves_the_old_file_alone() {
    let folder = Folder::with("a.npz", "old");
    folder.fails(
        "save(`a.npz`, #{ a: ones(9000), b: arange(2) ** (arange(2) - 1) })",
        "negative power",
    );
    assert_eq!((folder.read("a.npz"), folder.count()), (b"old".to_vec(), 1));
}

#[test]
fn a_file_that_is_cut_short_is_refused_and_a_damaged_one_never_panics() {
    for (name, arguments) in SAVES {
        let folder = Folder::new();
        let (mut session, load) = (folder.session(), format!("load(`{name}`)"));
        folder.value(&format!("seed(1); let a = rand([9, 9], f32); save(`{name}`, {arguments})"));
        let whole = folder.read(name);
        let mut outcome = |contents: &[u8]| {
            std::fs::write(folder.0.path().join(name), contents).unwrap();
            let error = attempt(&mut session, &load).err().map(|error| error.message().to_owned());
            assert!(error.as_ref().is_none_or(|message| message.contains(name)), "{error:?}");
            error
        };
        // An image is complete without the marks that close its file.
        let closing = match name {
            "a.png" => 12,
            "a.jpg" => 2,
            _ => 0,
        };
        for length in 0..whole.len() - closing {
            assert!(
                outcome(&whole[..length]).is_some(),
                "{name} cut to {length} of {}",
                whole.len()
            );
        }
        for at in 0..whole.len() {
            for byte in [0, 0x39, 0xff] {
                outcome(&[&whole[..at], &[byte], &whole[at + 1..]].concat());
            }
        }
    }
}

#[test]
fn an_interrupted_save_leaves_the_old_file_and_no_other() {
    for (name, arguments) in SAVES.into_iter().chain([("a.csv", "a")]) {
        let folder = Folder::with(name, "old");
        let mut session = folder.session();
        session.eval::<()>("let a = compute(zeros([8000, 8000], u8));").unwrap();
        let (interrupter, script) = (session.interrupter(), format!("save(`{name}`, {arguments})"));
        let error = thread::scope(|scope| {
            // The sender goes when the save ends, so that the watcher cannot outwait it.
            let (_saving, ended) = mpsc::channel::<()>();
            let folder = &folder;
            scope.spawn(move || {
                while folder.count() == 1 && ended.try_recv() == Err(TryRecvError::Empty) {
                    thread::yield_now();
                }
                interrupter.interrupt();
            });
            session.eval::<()>(&script).unwrap_err()
        });
        assert!(matches!(error.kind(), ErrorKind::Interrupted), "{name}: {error}");
        assert_eq!((folder.read(name), folder.count()), (b"old".to_vec(), 1), "{name}");
    }
}
