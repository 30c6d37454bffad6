//! Text files as arrays.

use super::Folder;

#[track_caller]
fn reads(text: impl AsRef<[u8]>, options: &str, expected: &str) {
    let value =
        Folder::with("a.csv", &text).value(&format!("load(`a.csv`, #{{{options}}}).to_list()"));
    assert_eq!(value, expected, "{:?}", String::from_utf8_lossy(text.as_ref()));
}

#[track_caller]
fn refused(text: impl AsRef<[u8]>, options: &str, cause: &str) {
    Folder::with("a.csv", text).fails(&format!("load(`a.csv`, #{{{options}}})"), cause);
}

#[test]
fn every_way_to_save_a_table_gives_the_same_numbers() {
    for text in [
        "1.5,-2,3\n4,5.25,6000\n",
        "x,y,z\r\n1.5,-2,3\r\n4,5.25,6000",
        "x,y,z\r1.5,-2,3\r4,5.25,6000\r",
        "\u{feff}1.5,-2,3\n4,5.25,6e3\n",
        "x;y;z\n1,5;-2;3\n4;5,25;6000\n",
        "1,5;-2;3\n4;5,25;6.000,0\n",
        "1,5;\u{2212}2;3\n4;5,25;6\u{a0}000\n",
        "x\ty\tz\n1,5\t-2\t3\n4\t5,25\t6000\n",
        "x y z\n1,5 -2 3\n4 5,25 6000\n",
        "x|y|z\n1.5|-2|3\n4|5.25|6000\n",
        "  1.5   -2 \t 3  \n  4  5.25  6000\n",
        "# made by a program\n# x y z\n1.5 -2 3\n# half way\n4 5.25 6000\n",
        "x, y, z\n1.5, -2, 3\n4 , \"5.25\" , 6000\n",
        "\"x\",\"y, too\",\"z\"\n\"1.5\",\"-2\",\"3\"\n\"4\",\"5.25\",\"6,000.0\"\n",
        "x,y,z\n\"1,5\",-2,3\n4,\"5,25\",6000\n",
        "Results of run 3\n\nx,y,z\n1.5,-2,3\n\n  \n,,\n4,5.25,6000\n\n",
        "Results, final\nx;y;z\n1,5;-2;3\n4;5,25;6000\n",
        "Results,,\nRows,2,\n,,\nx,y,z\n1.5,-2,3\n4,5.25,6000\n",
        "Results\n1.5,-2,3\n4,5.25,6000\n",
        "Results of the third run\nx y z\n1.5 -2 3\n4 5.25 6000\n",
        "My third run\n\nx y z\n1.5 -2 3\n4 5.25 6000\n",
        "Place,,Size\nx,y,z\n1.5,-2,3\n4,5.25,6000\n",
        "1st,2nd,3rd\n1.5,-2,3\n4,5.25,6000\n",
        "sep=;\nx;y;z\n1.5;-2;3\n4;5.25;6000\n",
        "1.5,-2,3,\n4,5.25,6000,\n",
        "x,y,z\n1.5,-2,3,\n4,5.25,6000,\n",
        ",,,\n,x,y,z\n,1.5,-2,3\n,4,5.25,6000\n",
    ] {
        reads(text, "", "[[1.5, -2.0, 3.0], [4.0, 5.25, 6000.0]]");
    }
}

#[test]
fn an_encoding_comes_from_a_mark_or_an_option() {
    let wide: Vec<_> = "\u{feff}°C\tx\n1\t2\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    reads(wide, "", "[1.0, 2.0]");
    refused(b"Title\n\xb0C,x\n1,2\n", "", "row 2 is not UTF-8 text");
    reads(b"\xb0C,x\n1,2\n", "encoding: `latin1`, usecols: `°C`", "1.0");
}

#[test]
fn missing_cells_are_nan() {
    reads("a,b,c\n1,,NA\n#N/A,n/a,-inf\n", "", "[[1.0, NaN, NaN], [NaN, NaN, -inf]]");
    reads("NA,1\n2,\n", "", "[[NaN, 1.0], [2.0, NaN]]");
    reads("a\n1\n\"\"\n3\n", "", "[1.0, NaN, 3.0]");
}

#[test]
fn one_row_or_column_has_one_axis_unless_more_are_asked_for() {
    reads("body mass\n1\n2\n", "", "[1.0, 2.0]");
    reads("1,2\n", "", "[1.0, 2.0]");
    reads("1,2\n", "ndmin: 2", "[[1.0, 2.0]]");
    reads("7", "ndmin: 1", "[7.0]");
    assert_eq!(Folder::with("a.csv", "x,y\n").value("load(`a.csv`).shape"), "[0, 2]");
}

#[test]
fn options_pick_columns_rows_and_notation() {
    let text = "name,x,y\nAnn,1,2\nBob,3,4.0\nTotal,4,6\n";
    reads(text, "usecols: [`y`, 1], dtype: u8, max_rows: 2", "[[2, 1], [4, 3]]");
    reads(text, "usecols: -1, skiprows: 2, header: false", "[4.0, 6.0]");
    reads("0,1\n5,6\n", "header: true", "[5.0, 6.0]");
    reads("1:2\n", "delimiter: ':'", "[1.0, 2.0]");
    reads("x\n1,5\n2\n", "decimal: `,`", "[1.5, 2.0]");
    reads("1.234;2.000\n", "thousands: `.`", "[1234.0, 2000.0]");
    reads("Ann,1\nBob,2\n", "usecols: 1, header: false", "[1.0, 2.0]");
    reads("Ann,,\nBob,2,3\n", "usecols: 1, header: false", "[NaN, 2.0]");
    refused(text, "usecols: `z`", "the names are \"name\", \"x\", \"y\"");
    refused(text, "usecols: 3", "there are 3 columns");
    refused(text, "usecols: [1, `x`]", "twice");
    refused(text, "delimiter: `ab`", "one character");
}

#[test]
fn a_bad_cell_or_row_is_an_error_with_its_place() {
    refused(
        "x,y\r\n1,2\r\n\r\n3,oops\r\n",
        "",
        "row 4, column 2 (\"y\"): \"oops\" is not a number",
    );
    refused("1,2,3\n4,5\n6,7,8\n", "", "row 2, column 3: the row ends early");
    refused("1,2\n3,4,5\n6,7\n", "", "row 2, column 3: a cell lies outside");
    refused("1\n2,3\n4,5\n", "", "row 1, column 2: the row ends early");
    refused("x,y\n1,5,2,5\n3,5,4,5\n", "", "row 1, column 1");
    refused("1.5x,2\n3,4\n", "", "row 1, column 1: \"1.5x\"");
    refused("1.5x\n3\n", "", "row 1, column 1: \"1.5x\"");
    refused("x,y\nm,s\n1,2\n", "", "row 2, column 1 (\"x\"): \"m\"");
    refused("1,2\n3,\"4\n5,6\n", "", "row 2, column 2: a quote is never closed");
    refused("\"1,2\n3,4\n5,6\n", "", "row 1, column 1: a quote is never closed");
    refused("a,b\n\"x,1\n\"y\",2\n", "usecols: 1", "row 2, column 1 (\"a\"): a quote is left open");
    refused("1,2\n# 3,4\n", "", "row 2, column 1");
    refused(" \n", "", "no rows");
}

#[test]
fn what_can_be_read_in_two_ways_is_an_error() {
    refused(
        "a;b\n1;2\n3;1.234\n",
        "",
        "row 3, column 2 (\"b\"): \"1.234\" can be read in two ways",
    );
    refused("a,b\n1,\"1,234\"\n", "", "row 2, column 2 (\"b\"): \"1,234\" can be read in two ways");
    refused("x\n1,5\n2,5\n", "", "row 2, column 1: the comma may part two columns");
    refused("x\n1,5\n2\n3\n", "", "a decimal comma needs");
    refused("1,5;2,5\n1.234;3\n", "", "row 2, column 1: \"1.234\" is not written as the other");
}

#[test]
fn a_first_row_that_may_be_names_needs_the_header_option() {
    for (text, options) in [
        ("country,2019,2020\nNO,1.5,2.5\nSE,3.5,4.5\n", "usecols: [1, 2],"),
        (",2019,2020\nNO,1.5,2.5\nSE,3.5,4.5\n", "usecols: [1, 2],"),
        ("0,1\n1.5,2.5\n3.5,4.5\n", ""),
        ("Results\n0;1\n1,5;2,5\n3,5;4,5\n", ""),
    ] {
        refused(text, options, "column 1: this row may be names or data");
        reads(text, &format!("{options} header: true"), "[[1.5, 2.5], [3.5, 4.5]]");
    }
    refused("0\n0.5\n1.0\n", "", "row 1, column 1: this row may be names or data");
    reads("0,1\n0.5,2\n", "header: false", "[[0.0, 1.0], [0.5, 2.0]]");
    reads("0,1\n2,3\n", "", "[[0.0, 1.0], [2.0, 3.0]]");
    reads("0.0,1.0\n0.5,3.0\n", "", "[[0.0, 1.0], [0.5, 3.0]]");
    reads("0\n0.5\n1\n", "", "[0.0, 0.5, 1.0]");
}

#[test]
fn spaces_below_one_name_may_part_thousands() {
    let text = "amount\n1 234\n5 678\n";
    refused(text, "", "row 2, column 1: the space may part columns or thousands");
    refused("amount\n1 234,5\n5 678,5\n", "", "the space may part");
    reads(text, "delimiter: ` `", "[[1.0, 234.0], [5.0, 678.0]]");
    reads("Results\n1 234\n5 67\n", "", "[[1.0, 234.0], [5.0, 67.0]]");
}

#[test]
fn a_title_of_the_tables_shape_is_passed_over_only_if_no_data_can_be_lost() {
    reads("Results, day one\n\nx,y\n1,2\n4,5", "", "[[1.0, 2.0], [4.0, 5.0]]");
    refused("x,y\n\n?,?\n1,2\n", "", "row 3, column 1 (\"x\")");
    refused("name,mark\n\nAnn,absent\nBob,3\n", "usecols: 1", "row 3, column 2 (\"mark\")");
    for (text, options, expected) in [
        ("Weights\nkg\n70\n80", "", "[70.0, 80.0]"),
        ("Run 3\nx y\n1 2\n4 5", "", "[[1.0, 2.0], [4.0, 5.0]]"),
        ("Results, day one\n\nname,mark\nAnn,3\nBob,4\n", "usecols: 1,", "[3.0, 4.0]"),
    ] {
        refused(text, options, "`skiprows`");
        reads(text, &format!("{options} skiprows: 1"), expected);
    }
}

#[test]
fn a_fraction_settles_the_thousands_of_another_column() {
    let expected = "[[1234.0, 0.25], [12500.0, 0.5]]";
    reads("item,revenue,margin\nA,\"1,234\",0.25\nB,\"12,500\",0.5", "usecols: [1, 2]", expected);
    reads("1.234;0,25\n12.500;0,5\n", "", expected);
    refused("1.234;0,25\n12.5;0,5\n3;0,5\n", "", "row 1, column 1: \"1.234\" is not written as");
}

#[test]
fn one_number_with_both_marks_settles_the_others() {
    reads("\"20,000\",\"1,234.5\"\n", "", "[20000.0, 1234.5]");
    reads("20.000;1.234,5\n", "", "[20000.0, 1234.5]");
}

#[test]
fn a_decimal_comma_is_found_however_late() {
    let folder = Folder::with("a.csv", "1;2\n".repeat(50_000) + "3;4,5\n");
    assert_eq!(folder.value("load(`a.csv`)[-1]"), "[3.  4.5]");
}

#[test]
fn no_number_is_changed_in_silence() {
    let large = "9007199254740993,1\n";
    refused(large, "", "row 1, column 1: f64 would round this integer");
    refused("9".repeat(50), "", "would round");
    reads(large, "dtype: i64", "[9007199254740993, 1]");
    reads(large, "dtype: f64", "[9007199254740992.0, 1.0]");
    refused("1,256\n", "dtype: u8", "256 is out of range for u8");
    refused("1,2.5\n", "dtype: i32", "i32 cannot hold 2.5");
    refused("1,NA\n", "dtype: i32", "cannot hold a missing value");
    refused("1,2\n1,1e39\n", "dtype: f32", "out of range for f32");
}

#[test]
fn numbers_survive_a_round_trip_exactly() {
    let script = "seed(1);
         let odd = [0.1, -0.0, 5e-324, 1.7976931348623157e308, 1e23, 7.038531e-26, inf, -inf, nan];
         let a = concatenate([array(odd), randn(90_000) * 10.0 ** (randn(90_000) * 5)]).reshape(-1, 3);
         let count = 0;
         for name in [`a.csv`, `a.tsv`, `a.txt`] {
             for a in [a, a.astype(f32), a.astype(i64), a.astype(u64), a > 0] {
                 save(name, a);
                 let b = load(name, #{ dtype: a.dtype });
                 count += b.shape == a.shape && all((a == b) & (1.0 / a == 1.0 / b) | isnan(a) & isnan(b));
             }
         }
         count";
    assert_eq!(Folder::new().value(script), "15");
}

#[test]
fn the_extension_picks_the_delimiter() {
    let folder = Folder::new();
    folder.shows(
        "for name in [`a.csv`, `a.tsv`, `a.txt`] { save(name, [[1.0, 0.1], [nan, 1e30]]); } 1",
        "1",
    );
    assert_eq!(folder.read("a.csv"), b"1.0,0.1\nnan,1e+30\n");
    assert_eq!(folder.read("a.tsv"), b"1.0\t0.1\nnan\t1e+30\n");
    assert_eq!(folder.read("a.txt"), b"1.0 0.1\nnan 1e+30\n");
    folder.value("save(`a.csv`, [[true, false]], #{ delimiter: `;` })");
    assert_eq!(folder.read("a.csv"), b"1;0\n");
    folder.fails("save(`a.csv`, ones([2, 2, 2]))", "cannot keep the shape [2, 2, 2]");
}
