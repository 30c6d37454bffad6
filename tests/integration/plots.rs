//! Plots, as the text and the files that they make.

use std::fs;
use std::io::Cursor;
use std::sync::mpsc::channel;

use arrhai::{Builder, ErrorKind, Session, Terminal};

use crate::harness::{DEVICES, attempt, builder, fails, live_bytes, run, session, sessions};

/// With this little memory, arrays of a few tens of thousands are read in several pieces.
fn cramped_sessions() -> impl Iterator<Item = Session> {
    DEVICES.iter().map(|device| builder(device).memory_limit(2 << 20).build().unwrap())
}

#[track_caller]
fn printed(session: &mut Session, script: &str) -> String {
    let (sender, lines) = channel();
    session.on_print(move |line| sender.send(line.to_owned()).unwrap());
    _ = run(session, script);
    lines.try_iter().collect::<Vec<_>>().join("\n")
}

/// The file that a script writes. The first `FILE` in it stands for the path.
#[track_caller]
fn saved(session: &mut Session, script: &str, name: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    _ = run(session, &script.replacen("FILE", &format!("{path:?}"), 1));
    fs::read(path).unwrap()
}

#[track_caller]
fn svg(session: &mut Session, script: &str) -> String {
    String::from_utf8(saved(session, script, "a.svg")).unwrap()
}

/// What an SVG has between each start and end of this tag.
fn texts<'a>(svg: &'a str, tag: &str) -> Vec<&'a str> {
    let before_ends = svg.lines().filter_map(|line| line.split_once(&format!("</{tag}>")));
    before_ends.map(|(before, _)| before.rsplit_once('>').unwrap().1).collect()
}

/// The pixels inside a PNG's frame.
struct Frame(Vec<Vec<[u8; 3]>>);

impl Frame {
    #[track_caller]
    fn of(session: &mut Session, script: &str) -> Frame {
        const BORDER: [u8; 3] = [0x26; 3];

        let file = Cursor::new(saved(session, script, "a.png"));
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let width = reader.next_frame(&mut bytes).unwrap().width as usize;
        let rows: Vec<_> = bytes.as_chunks::<3>().0.chunks(width).collect();
        let start = |row: &[[u8; 3]]| row.windows(40).position(|run| run == [BORDER; 40]);
        let borders: Vec<_> = (0..rows.len()).filter(|&row| start(rows[row]).is_some()).collect();
        let (top, bottom) = (borders[0], borders[borders.len() - 1]);
        let is_side = |&column: &usize| rows[top..bottom].iter().all(|row| row[column] == BORDER);
        let sides: Vec<_> = (0..width).filter(is_side).collect();
        Frame(rows[top + 1..bottom].iter().map(|row| row[sides[0] + 1..sides[1]].into()).collect())
    }

    /// The pixel at shares of the way across and up.
    fn at(&self, x: f64, y: f64) -> [u8; 3] {
        let row = &self.0[((1.0 - y) * self.0.len() as f64) as usize];
        row[(x * row.len() as f64) as usize]
    }

    /// Whether anything is drawn within a pixel or two of there.
    fn is_marked(&self, x: f64, y: f64) -> bool {
        let nudges = [-0.01, -0.005, 0.0, 0.005, 0.01];
        nudges.iter().any(|dx| nudges.iter().any(|dy| self.at(x + dx, y + dy) != [255; 3]))
    }
}

const UNIT_SQUARE: &str = "xlim: [0, 1], ylim: [0, 1], size: [240, 200], file: FILE";

#[test]
fn a_pipe_gets_plain_text() {
    let script = r#"
        plot([[0, 1, 2], [2, 2, 0]], #{ title: "Two", label: ["up", "down"], size: [20, 9] });
        hist([1, 2, 2, 3, 3, 3], 3, #{ xlabel: "x", ylabel: "count", size: [20, 8] });
        imshow([[0, 1], [2, nan]], #{ size: [20, 7] });"#;
    let expected = "
        Two
 ┌─────────────────┐
2┤ooooooooooo  ****│
 │         *ooo*   │
1┤     *****  ooo  │
0┤******        ooo│
 └┬───────┬───────┬┘
  0       1       2
   * up   o down
count
 ┌─────────────────┐
 │           ▇▇▇▇▇ │
2┤      ▇▇▇▇▇█████ │
0┤ ███████████████ │
 └┬───────┬───────┬┘
  1       2       3
         x
 ┌────────┐
 │....++++│ %% 2
0┤....++++│ **
 │@@@@    │ == 1
1┤@@@@    │ :: 0
 └──┬───┬─┘
    0   1";
    for mut session in sessions() {
        assert_eq!(printed(&mut session, script), expected[1..]);
    }
}

#[test]
fn a_plot_fits_its_terminal_and_has_colour_only_if_that_does() {
    let words = r#"title: "A title that is too long for the narrowest", ylabel: "y""#;
    let scripts = [
        format!(r#"plot([arange(9) * 1e5, ones(3)], #{{ {words}, label: ["a", "b"] }})"#),
        format!("scatter([1, 2], [3, 4], #{{ {words}, c: [5, 6] }})"),
        format!("hist(arange(50), #{{ {words} }})"),
        format!("imshow(eye(30), #{{ {words} }})"),
    ];
    let mut session = session("cpu");
    for (columns, rows) in [(24, 14), (80, 24), (41, 60), (300, 20)] {
        for script in &scripts {
            session.set_terminal(Terminal { columns, rows, has_colour: false });
            let plain = printed(&mut session, script);
            assert!(!plain.contains('\u{1b}'), "{plain}");
            assert!(plain.lines().count() < rows, "{plain}");
            assert!(plain.lines().all(|line| line.chars().count() <= columns), "{plain}");

            session.set_terminal(Terminal { columns, rows, has_colour: true });
            let coloured = printed(&mut session, script);
            assert_eq!(coloured.lines().count(), plain.lines().count());
            let ends_plain =
                |line: &str| line.rsplit_once('\u{1b}').map(|end| end.1.starts_with("[0m"));
            assert_eq!(coloured.lines().filter_map(ends_plain).min(), Some(true), "{coloured}");
        }
    }
}

#[test]
fn labels_stay_text() {
    let words = r#""</text><script>&\x1b[2J\n\x9b\u202e\uffff""#;
    let options = format!("title: {words}, xlabel: {words}, ylabel: {words}, label: {words}");
    let mut session = session("cpu");
    let text = printed(&mut session, &format!("plot([1, 2], #{{ {options} }})"));
    assert_eq!(text.matches("</text><script>&�[2J ���").count(), 4, "{text}");
    let file = svg(&mut session, &format!("plot([1, 2], #{{ {options}, file: FILE }})"));
    let escaped = "&lt;/text&gt;&lt;script&gt;&amp;�[2J ���";
    assert_eq!(texts(&file, "text").iter().filter(|&&text| text == escaped).count(), 4, "{file}");
}

#[test]
fn a_histogram_has_numpys_counts() {
    let thousandths = "(arange(1001) / 1000)";
    let hundredths = "(arange(301) * 0.01 - 1.3)";
    // What `numpy.histogram` gives. Many of the values are on an edge, or an ulp from one.
    let cases = [
        (thousandths.into(), "100 100 101 99 100 101 100 99 100 101"),
        (format!("{thousandths}, 7, [0.1, 0.8]"), "100 101 99 100 100 101 100"),
        (format!("{thousandths}.astype(f32)"), "100 100 100 100 100 100 100 100 101 100"),
        (format!("{thousandths}.astype(f32), 7, [0.1, 0.8]"), "100 100 100 100 100 100 101"),
        (format!("{hundredths}, 6"), "50 50 50 50 50 51"),
        (format!("{hundredths}.astype(f32), 6"), "51 50 50 50 49 51"),
        (format!("{thousandths}, [0.1, 0.25, 0.3, 0.9]"), "150 50 601"),
        (format!("{thousandths}.astype(f32), [0.1, 0.3, 0.7]"), "200 401"),
        ("arange(256).astype(u8), 5".into(), "51 51 51 51 52"),
        ("[nan, 1, inf, 2, 2], 2".into(), "1 2"),
        ("[0, 1, 1, 3], [0, 1, 4], (), true".into(), "0.25 0.25"),
    ];
    for mut session in sessions() {
        for (arguments, expected) in &cases {
            assert_eq!(heights(&mut session, arguments), *expected, "{arguments}");
        }
    }
}

/// Those of a histogram's bars, from the notes that they have in an SVG.
fn heights(session: &mut Session, arguments: &str) -> String {
    let file = svg(session, &format!("hist({arguments}, #{{ file: FILE }})"));
    let notes = texts(&file, "title").into_iter();
    notes.map(|note| note.split_once(": ").unwrap().1).collect::<Vec<_>>().join(" ")
}

#[test]
fn counts_add_up_over_threads_and_pieces() {
    for mut session in sessions().chain(cramped_sessions()) {
        let counts = heights(&mut session, "arange(300000) * 7 % 10007, 4");
        assert_eq!(counts, "75060 75030 75060 74850");
        // More cells than a GPU's group keeps to itself.
        let counts = heights(&mut session, "arange(15000) % 5000, 5000, [0, 5000]");
        assert_eq!(counts, ["3"; 5000].join(" "));
    }
}

#[test]
fn a_long_line_keeps_its_spikes_and_gaps() {
    let data = "let x = linspace(0, 1, 40001); let y = full(40001, 0.5);
                y[8000] = 0.9; y[16000] = -1e300; y[23999] = 0.1; y[24000:28000] = nan; y[26000] = 0.7;";
    for mut session in cramped_sessions() {
        for arguments in ["x, y", "flip(x), flip(y)"] {
            let script = format!("{data} plot({arguments}, #{{ {UNIT_SQUARE} }})");
            let frame = Frame::of(&mut session, &script);
            let marked = [(0.1, 0.5), (0.2, 0.7), (0.2, 0.9), (0.4, 0.02), (0.6, 0.1), (0.65, 0.7)];
            let blank = [(0.2, 0.95), (0.2, 0.4), (0.4, 0.6), (0.63, 0.5), (0.65, 0.6), (0.9, 0.7)];
            assert_eq!(marked.map(|(x, y)| frame.is_marked(x, y)), [true; 6], "{arguments}");
            assert_eq!(blank.map(|(x, y)| frame.is_marked(x, y)), [false; 6], "{arguments}");
        }
    }
}

#[test]
fn limits_can_zoom_in_between_the_points_of_a_long_line() {
    for mut session in cramped_sessions() {
        let script =
            "plot(arange(20000) % 2, #{ xlim: [9000.5, 9002.5], ylim: [0, 2], file: FILE })";
        let frame = Frame::of(&mut session, script);
        let marked = [(0.05, 0.3), (0.25, 0.5), (0.5, 0.25), (0.95, 0.2)];
        assert_eq!(marked.map(|(x, y)| frame.is_marked(x, y)), [true; 4]);
        assert!(!frame.is_marked(0.25, 0.25) && !frame.is_marked(0.75, 0.25));
    }
}

#[test]
fn a_line_that_turns_back_is_not_filled_in() {
    for mut session in cramped_sessions() {
        for count in [100, 30000] {
            let script = format!(
                "let t = linspace(0, 2 * pi, {count});
                 let x = 0.5 + 0.3 * cos(t); let y = 0.5 + 0.3 * sin(t);
                 x[-1] = 0.95; y[-1] = 0.95; x[{count} / 2] = -50.0;
                 plot(x, y, #{{ {UNIT_SQUARE} }})"
            );
            let frame = Frame::of(&mut session, &script);
            let marked = [(0.5, 0.8), (0.5, 0.2), (0.95, 0.95), (0.875, 0.725), (0.05, 0.51)];
            assert_eq!(marked.map(|(x, y)| frame.is_marked(x, y)), [true; 5], "{count}");
            assert!(!frame.is_marked(0.5, 0.5) && !frame.is_marked(0.5, 0.7), "{count}");
        }
    }
}

#[test]
fn a_crowd_of_markers_keeps_its_outliers_and_shows_its_density() {
    let data = "let x = where(arange(30000) < 29900, 0.25, 0.5); let y = full(30000, 0.5);
                x[12345] = 0.9; y[12345] = 0.1; x[7] = 1.5; y[7] = 0.9; x[8] = 0.75; y[8] = nan;";
    for mut session in cramped_sessions() {
        let frame = Frame::of(&mut session, &format!("{data} scatter(x, y, #{{ {UNIT_SQUARE} }})"));
        assert!(frame.is_marked(0.9, 0.1) && !frame.is_marked(0.98, 0.9));
        assert!((2..99).all(|share| !frame.is_marked(0.75, f64::from(share) / 100.0)));
        assert!(frame.at(0.25, 0.5)[2] < frame.at(0.5, 0.5)[2]);

        // The last point in a pixel is on top, though its value is not the greatest.
        let options = r#"c: where(arange(30000) < 29000, 1, 0), cmap: "gray", vmax: 2"#;
        let script = format!("{data} scatter(x, y, #{{ {options}, {UNIT_SQUARE} }})");
        let frame = Frame::of(&mut session, &script);
        assert_eq!([frame.at(0.25, 0.5), frame.at(0.9, 0.1)], [[0; 3], [128; 3]]);
    }
}

#[test]
fn crowds_of_several_series_all_show() {
    let script = r#"let x = full(20000, 0.5);
        scatter([x, x / 2], [x, x], #{ color: ["red", "blue"], xlim: [0, 1], file: FILE })"#;
    let frame = Frame::of(&mut session("cpu"), script);
    assert!(frame.is_marked(0.5, 0.5) && frame.is_marked(0.25, 0.5));
    let has = |channel: usize| frame.0.iter().flatten().any(|pixel| pixel[channel] > pixel[1]);
    assert!(has(0) && has(2));
}

#[test]
fn an_image_is_averaged_down() {
    let script = r#"
        let board = ((arange(401)[:, newaxis] + arange(303)) % 2).astype(f32);
        let a = where(arange(401)[:, newaxis] < 100, where(arange(303) < 100, 0, nan), board);
        imshow(a, #{ cmap: "gray", vmax: 1.25, aspect: "auto", size: [150, 110], file: FILE })"#;
    for mut session in cramped_sessions() {
        let frame = Frame::of(&mut session, script);
        assert_eq!([frame.at(0.1, 0.9), frame.at(0.9, 0.9)], [[0; 3], [255; 3]]);
        let lower = frame.0[frame.0.len() / 3..].iter().flatten();
        assert!(lower.map(|pixel| pixel[0]).all(|grey| grey.abs_diff(102) <= 12));
    }
}

#[test]
fn colour_images_keep_their_colours_and_their_way_up() {
    let corners = |session: &mut Session, arguments: &str| {
        let frame =
            Frame::of(session, &format!("imshow({arguments}, size: [150, 150], file: FILE }})"));
        [frame.at(0.25, 0.75), frame.at(0.75, 0.75), frame.at(0.25, 0.25)]
    };
    let (red, blue, white) = ([255, 0, 0], [0, 0, 255], [255; 3]);
    for mut session in sessions() {
        let rgb = "array([[[1.0, 0, 0], [0, 0, 1]], [[0, 0.2, 0], [0, 0, 0]]])";
        let upright = [red, blue, [0, 51, 0]];
        for pixels in [
            rgb.into(),
            format!("({rgb} * 255).astype(u8)"),
            format!("({rgb} * 65535).astype(u16)"),
        ] {
            assert_eq!(
                corners(&mut session, &format!(r#"{pixels}, #{{ origin: "upper""#)),
                upright
            );
        }
        let lower = corners(&mut session, &format!(r#"{rgb}, #{{ origin: "lower""#));
        assert_eq!(lower, [[0, 51, 0], [0; 3], red]);
        let rgba =
            r#"[[[1.0, 0, 0, 1], [0, 0, 1, 0]], [[0, 0, 0, 0.2], [0, 0, 0, 0]]], #{ title: """#;
        assert_eq!(corners(&mut session, rgba), [red, white, [204; 3]]);
    }
}

#[test]
fn large_arrays_are_neither_downloaded_nor_stored() {
    const LIMIT: usize = 6 << 20;

    let data = "let t = linspace(-2, 2, 1_000_000); let x = t * t; let y = t * (x - 1) / (x + 1);";
    let calls = [
        "plot(y,",
        "plot(t, y,",
        "plot(x, y,",
        "scatter(x, y,",
        "scatter(x, y, #{ c: t,",
        "hist(y, 100,",
        "imshow(y.reshape(1000, 1000),",
    ];
    for device in DEVICES.iter() {
        let mut session = builder(device).memory_limit(LIMIT).build().unwrap();
        session.eval::<()>(data).unwrap();
        for call in calls {
            let open = if call.contains("#{") { "" } else { "#{" };
            let folder = tempfile::tempdir().unwrap();
            let script = format!(
                "let before = kernel_stats();
                 {call} {open} size: [300, 200], file: {:?} }});
                 let after = kernel_stats();
                 [after.bytes_downloaded - before.bytes_downloaded, after.launches - before.launches]",
                folder.path().join("a.png")
            );
            let counts = session.eval::<arrhai::rhai::Array>(&script).unwrap();
            let [bytes, launches] = [0, 1].map(|at| counts[at].as_int().unwrap());
            assert!(bytes <= 4 * 300 * 200, "{call} on {device}: {bytes} bytes");
            // Each is read in about 22 pieces.
            assert!(launches <= 22 * 14, "{call} on {device}: {launches} launches");
            assert_eq!(live_bytes(session.workspace()), 0, "{call} on {device}");
        }
    }
}

#[test]
fn a_huge_pending_array_is_not_stored_even_if_there_is_room() {
    // It is costly enough that reading it whole for a third time would store it.
    let script =
        "let n = arange(40_000_000).astype(f32); let y = (n + 1) * (n + 2) / (n + 3) / (n + 4);
                  plot(y); hist(y); mem_stats().live_bytes";
    for mut session in sessions() {
        session.on_print(|_| {});
        assert_eq!(run(&mut session, script).as_int(), Ok(0));
    }
}

#[test]
fn awkward_data_gets_a_picture_with_something_in_it() {
    let data = [
        "[5]",
        "[sum([1, 2]), sum([3, 4])]",
        "zeros(7)",
        "[nan, 2.0, inf, -inf, 3.0]",
        "[1e-200, 3e-200]",
        "[1e9, 1e9 + 0.001]",
        "[-8e307, 8e307]",
        "array([-1e38, 1e38], f32)",
        "array([0, 1e-36], f32)",
        "[true, false]",
        "array([-128, 127], i8)",
        "array([0, 1 << 62], u64) * 3",
    ];
    let mut session = session("cpu");
    for data in data {
        let calls = ["plot(a", "plot(a, a", "scatter(a, a", "hist(a", "imshow([a]"];
        for call in calls {
            let script = format!("let a = {data}; {call}, #{{ size: [300, 200], file: FILE }})");
            let frame = Frame::of(&mut session, &script);
            assert!(frame.0.iter().flatten().any(|&pixel| pixel != [255; 3]), "{call}) of {data}");
        }
    }
}

#[test]
fn no_data_gets_empty_axes() {
    let scripts = [
        "plot([], #{",
        "plot(zeros([3, 0]), #{",
        "plot([nan, inf], #{",
        "plot(full(5000, nan), #{",
        r#"plot([0, -1], #{ yscale: "log","#,
        "plot([1, 2], #{ ylim: [5, None],",
        "scatter([], [], #{",
        "scatter(full(20000, nan), ones(20000), #{",
        "hist([], #{",
        "hist([nan], #{ log: true,",
        "imshow([[nan]], #{",
    ];
    for mut session in sessions() {
        for script in scripts {
            let frame =
                Frame::of(&mut session, &format!("{script} size: [200, 150], file: FILE }})"));
            assert!(frame.0.iter().flatten().all(|&pixel| pixel == [255; 3]), "{script}");
        }
    }
}

#[test]
fn a_log_scale_places_and_names_decades() {
    let script = r#"scatter([1, 10, 1000, -5], [1, 1, 1, 2], #{ xscale: "log", xlim: [0.1, 1e4], ylim: [0, 4], file: FILE })"#;
    for mut session in sessions() {
        let frame = Frame::of(&mut session, script);
        assert_eq!(
            [0.2, 0.4, 0.6, 0.8].map(|x| frame.is_marked(x, 0.25)),
            [true, true, false, true]
        );
        let file = svg(&mut session, script);
        assert_eq!(texts(&file, "text")[..6], ["0.1", "1", "10", "100", "1000", "10000"]);
    }
}

#[test]
fn bad_arguments_are_named() {
    let cases = [
        ("plot([1, 2], [1, 2, 3])", "`x` and `y` must be equally long, not 2 and 3"),
        ("plot(ones([2, 2]), ones([2, 3]))", "`x` has 2 series, but `y` has 3"),
        ("plot(ones([2, 2, 2]))", "a series has one axis, not the shape [2, 2, 2]"),
        ("hist(ones([2, 300]))", "`x` has 300 series, but the limit is 256"),
        (r#"plot([1], "r--")"#, "`y`: expected an array or a number, not a string"),
        (r#"plot([1], #{ label: ["a", "b"] })"#, "one for each of 1 series, but has 2"),
        (r#"plot([1], #{ color: "reed" })"#, r#"`color`: "reed" is no colour"#),
        ("plot([1], #{ xlim: [1, 1] })", "the ends of `xlim` must be further apart"),
        ("plot([1], #{ ylim: [0, nan] })", "the ends of `ylim` must be finite, not NaN"),
        (r#"plot([1], #{ ylim: [0, 1], yscale: "log" })"#, "must be positive and finite, not 0.0"),
        (r#"plot([1], #{ xscale: "ln" })"#, r#"expected "linear" or "log", not "ln""#),
        ("plot([1], #{ size: [1, 2, 3] })", "`size`: expected 2 numbers, not 3"),
        ("plot([1], #{ size: [80, 9999] })", "from [16, 5] to [1000, 500] characters"),
        (r#"plot([1], #{ size: [8, 6], file: "a.png" })"#, "to [4096, 4096] pixels, not [8, 6]"),
        (r#"plot([1], #{ file: "a.pdf" })"#, "a.pdf: the name must end in .png or .svg"),
        (r#"plot([1], #{ file: "nowhere/a.png" })"#, "nowhere/a.png: "),
        ("scatter([1, 2], [1, 2], #{ c: [1] })", "`c` needs a value for each of 2 points"),
        (r#"scatter([1], [1], #{ cmap: "gray" })"#, "need values in `c`"),
        ("scatter([1], [1], #{ alpha: 2 })", "`alpha`: must be above 0 and at most 1"),
        ("hist([1], 0)", "there must be from 1 to 65536 bins, not 0"),
        ("hist([1], arange(1 << 40))", "the edges of up to 65536 bins"),
        ("hist([1], [1, 3, 2])", "the edges in `bins` must be finite and rise"),
        ("hist([1], 2, [3, 1])", "`range` must be finite and rise"),
        ("hist([-1.7e308, 1.7e308])", "is too wide for f64"),
        ("hist(full(2, 1e9, f32))", "f32 has too few values"),
        ("imshow(ones(3))", "an image is [h, w], or [h, w, c]"),
        ("imshow(ones([0, 3]))", "has nothing to show"),
        (r#"imshow(eye(2), "jet")"#, "is no colour map; they are viridis, "),
        ("imshow(eye(2), #{ vmin: 1, vmax: 0 })", "`vmin` must be less than `vmax`"),
        ("imshow(full([2, 2, 3], 255.0))", "colours of f64 go from 0 to 1, but these"),
    ];
    cases.into_iter().for_each(|(script, expected)| fails(script, expected));
}

#[test]
fn a_file_needs_the_hosts_grant() {
    let folder = tempfile::tempdir().unwrap();
    let plot = |builder: Builder, file: &str| {
        let mut session = builder.device("cpu").build().unwrap();
        attempt(&mut session, &format!("plot([1, 2], #{{ file: {file:?} }})")).map(drop)
    };
    let (inner, untrusted) = (folder.path().join("inner"), Session::builder);
    fs::create_dir(&inner).unwrap();
    let denied = plot(untrusted(), inner.join("a.png").to_str().unwrap());
    assert!(denied.unwrap_err().message().contains("access to files"));
    let outside = plot(untrusted().allow_files(&inner), "../a.png");
    assert!(outside.unwrap_err().message().contains("outside the folder"));
    plot(untrusted().allow_files(&inner), "b.SVG").unwrap();
    let names = |folder| {
        Vec::from_iter(fs::read_dir(folder).unwrap().map(|file| file.unwrap().file_name()))
    };
    assert_eq!([names(folder.path()), names(&inner)], [["inner"], ["b.SVG"]]);
}

#[test]
fn endless_data_meets_the_limit_on_work_or_an_interrupt() {
    let scripts = [
        "plot(arange(1 << 50))",
        "scatter(arange(1 << 50), arange(1 << 50))",
        "hist(arange(1 << 50), 10, [0, 1])",
        "imshow(ones([1 << 25, 1 << 25]))",
    ];
    for device in DEVICES.iter() {
        for script in scripts {
            let mut limited = builder(device).max_kernel_steps(1 << 30).build().unwrap();
            let error = attempt(&mut limited, script).unwrap_err();
            assert!(matches!(error.kind(), ErrorKind::Limit), "{script}: {error}");

            let mut session = session(device);
            let interrupter = session.interrupter();
            session.on_print(move |_| {
                let interrupter = interrupter.clone();
                std::thread::spawn(move || {
                    std::thread::sleep(std::time::Duration::from_millis(100));
                    interrupter.interrupt();
                });
            });
            let error = attempt(&mut session, &format!("print(0); {script}")).unwrap_err();
            assert!(matches!(error.kind(), ErrorKind::Interrupted), "{script}: {error}");
            assert_eq!(live_bytes(session.workspace()), 0);
        }
    }
}

#[test]
fn the_mandelbrot_script_draws_the_set() {
    let script = include_str!("../../scripts/mandelbrot.rhai");
    for mut session in sessions() {
        let frame = Frame::of(&mut session, &format!(r#"let args = [FILE, "80"]; {script}"#));
        let [inside, near, far] =
            [(0.7, 0.5), (0.3, 0.66), (0.02, 0.98)].map(|(x, y)| frame.at(x, y));
        assert_eq!(inside, [0, 0, 4]);
        assert!(near[0] > 60 && far[0] < 30, "{near:?} {far:?}");
    }
}
