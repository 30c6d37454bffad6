//! Text files as columns by name.

use super::{Folder, fails_in};

/// Shows each column as its name, its dtype if it has one, and its values.
const DESCRIBE: &str = "let text = ``;
    for name in table.keys() {
        let column = table[name];
        text += if type_of(column) == `array` { `${name} ${column}; ` }
            else { `${name} ${column.dtype} ${column}; ` };
    }
    text";

#[track_caller]
fn reads(text: &str, options: &str, expected: &str) {
    let script = format!("let table = load_table(`a.csv`, #{{{options}}}); {DESCRIBE}");
    assert_eq!(Folder::with("a.csv", text).value(&script).trim_end_matches([';', ' ']), expected);
}

#[track_caller]
fn refused(text: &str, options: &str, cause: &str) {
    Folder::with("a.csv", text).fails(&format!("load_table(`a.csv`, #{{{options}}})"), cause);
}

#[test]
fn each_column_gets_the_dtype_that_holds_it() {
    reads("a,b,c\n1,1.5,1\n2,2,\n", "", "a i64 [1 2]; b f64 [1.5 2. ]; c f64 [ 1. nan]");
    reads("a,b\nTRUE,18446744073709551615\n", "", "a bool [ true]; b u64 [18446744073709551615]");
    reads("a,b\n2024-01-02,1\n", "", "a [\"2024-01-02\"]; b i64 [1]");
    refused("a,b\n9007199254740993,1\n,2\n", "", "row 2, column 1 (\"a\"): f64 would round");
}

#[test]
fn text_is_kept_as_it_was_written() {
    let text = "a,b\n\"say \"\"hi\"\", then\ngo\",1\n 5\" nail ,2\nNA,3\n,4\n";
    let expected = r#"a ["say \"hi\", then\ngo", "5\" nail", "NA", ""]; b i64 [1 2 3 4]"#;
    reads(text, "", expected);
    reads(
        "People\nname,city\nAnn,Rome\nBob,Oslo\n",
        "",
        r#"city ["Rome", "Oslo"]; name ["Ann", "Bob"]"#,
    );
    reads("name\nAnn Lee\nBob Ray\n", "", r#"name ["Ann Lee", "Bob Ray"]"#);
}

#[test]
fn names_come_from_a_header_a_comment_or_positions() {
    reads("# x y\n1 2\n", "", "x i64 [1]; y i64 [2]");
    reads("1,2\n", "", "column0 i64 [1]; column1 i64 [2]");
    reads(",0,1\n0,5,6\n", "", "0 i64 [5]; 1 i64 [6]; column0 i64 [0]");
    reads(",x\n0,5\n", "", "column0 i64 [0]; x i64 [5]");
    reads("\"2020\",\"2021\"\n1,2\n", "", "2020 i64 [1]; 2021 i64 [2]");
    refused("land,2020\nPeru,3\n", "", "may be names or data");
    reads("land,2020\nPeru,3\n", "header: true", "2020 i64 [3]; land [\"Peru\"]");
    reads("Peru,3\n", "header: false", "column0 [\"Peru\"]; column1 i64 [3]");
    refused("x,y,x\n1,2,3\n", "", "column 3 of the header repeats the name \"x\"");
    reads("x,y,x\n1,2,3\n", "usecols: [1, 2]", "x i64 [3]; y i64 [2]");
}

#[test]
fn a_stray_word_among_numbers_is_an_error_until_a_dtype_is_given() {
    let text = "zip,x\n01234,1\n99999,2\nK1A,3\n";
    refused(text, "", "row 4, column 1 (\"zip\"): \"K1A\" is not a number");
    reads(text, "dtype: #{ zip: `str`, x: u8 }", r#"x u8 [1 2 3]; zip ["01234", "99999", "K1A"]"#);
    reads("a,b\nx,1\n", "dtype: f32", "a [\"x\"]; b f32 [1.]");
    reads("a,b\n0.5,\"1,234\"\n", "", "a f64 [0.5]; b i64 [1234]");
    refused("a,b\n1,0.5\n2,\"1,234\"\n", "", "set `decimal` or `thousands`");
    refused("name\nAnn\nBob\nLee, Cy\n", "", "row 1: the header ends at column 1");
}

#[test]
fn a_header_from_r_has_no_cell_above_the_row_names() {
    let expected = r#"a f64 [1.5 3.5]; b i64 [2 4]; column0 ["1", "2"]"#;
    reads("\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" 3.5 4", "", expected);
    reads("\"a\"\n\"1\" 5\n", "", r#"a i64 [5]; column0 ["1"]"#);
    let named = "\"a\" \"b\"\n\"Ann\" 1 2\n";
    refused(named, "", "row 1, column 3: the row ends early");
    reads(named, "header: true", r#"a i64 [1]; b i64 [2]; column0 ["Ann"]"#);
}

#[test]
fn quotes_on_every_row_make_no_text() {
    reads("x,y\n\"1\",\"a\"\n\"2\",\"b\"\n", "", r#"x i64 [1 2]; y ["a", "b"]"#);
}

#[test]
fn a_first_row_whose_label_comes_again_is_data() {
    reads("5,red\n4,blue\n7,red\n", "", r#"column0 i64 [5 4 7]; column1 ["red", "blue", "red"]"#);
}

#[test]
fn a_row_of_text_is_not_a_comment() {
    reads("name\nfoo\n# of things\nbar", "", r##"name ["foo", "# of things", "bar"]"##);
    reads("key n\na 1\n# 2\n# half way\nb 3\n", "", r##"key ["a", "#", "b"]; n i64 [1 2 3]"##);
    reads("n\n1\n# half way\n2\n", "", "n i64 [1 2]");
}

#[test]
fn whole_numbers_with_leading_zeros_are_text() {
    let text = "zip,n,x\n007,0,01.5\n,10,02\n12345,5,3\n";
    reads(text, "", r#"n i64 [ 0 10  5]; x f64 [1.5 2.  3. ]; zip ["007", "", "12345"]"#);
    reads("\"zip\",\"n\"\n\"007\",\"1\"\n", "", r#"n i64 [1]; zip ["007"]"#);
    reads("month\n01\n12\n", "dtype: #{ month: u8 }", "month u8 [ 1 12]");
}

#[test]
fn saved_text_keeps_its_leading_zeros() {
    let script = r#"let tables = [#{ zip: ["007", "010"], n: ["a", "b"] }, #{ zip: ["007", "010"] },
             #{ id: ["01", "2"], n: ["a, b", "c, d"] }];
         [`a.csv`, `a.tsv`, `a.txt`].map(|name| tables.map(|table| {
             save(name, table);
             load_table(name) == table
         }))"#;
    Folder::new().shows(script, &format!("{:?}", [[true; 3]; 3]));
}

#[test]
fn lines_in_quotes_do_not_confuse_the_threads() {
    let row = format!("\"{}\",1\n", "7,7\n".repeat(250));
    let folder = Folder::with("a.csv", format!("a,b\n{}", row.repeat(2000)));
    let script = "let table = load_table(`a.csv`); [table.a.len(), table.a[1999].len(), sum(table.b).item()]";
    assert_eq!(folder.value(script), "[2000, 1000, 2000]");
}

#[test]
fn a_map_saves_as_columns_in_the_order_asked_for() {
    let folder = Folder::new();
    folder.value("save(`a.csv`, #{ y: [0.5, nan], x: arange(2), z: [true, false] })");
    assert_eq!(folder.read("a.csv"), b"x,y,z\n0,0.5,true\n1,nan,false\n");
    folder.value("save(`a.tsv`, #{ a: [1], b: [`c`] }, #{ columns: [`b`, `a`] })");
    assert_eq!(folder.read("a.tsv"), b"\"b\"\t\"a\"\n\"c\"\t1\n");
    folder.fails("save(`a.csv`, #{ a: [1], b: [1, 2] })", "`b` has 2 rows, but `a` has 1");
    folder.fails("save(`a.csv`, #{ a: eye(2) })", "`a` must have one axis");
}

#[test]
fn saved_text_stays_text() {
    let folder = Folder::new();
    let script = r##"let table = #{ "=name": ["=1+2", "'=x", "it's", "-3", "a,\"b\"\r\n", " c ", "", "# d"],
             "7": arange(8), zip: ["007", "1", "2", "3", "4", "5", "NA", "true"] };
         [`a.csv`, `a.tsv`, `a.txt`].map(|name| {
             save(name, table);
             let back = load_table(name);
             back["=name"] == table["=name"] && back.zip == table.zip && all(back["7"] == table["7"])
         })"##;
    folder.shows(script, "[true, true, true]");
    assert!(folder.read("a.csv").starts_with(b"\"7\",\"'=name\",\"zip\"\n0,\"'=1+2\",\"007\"\n"));
}

#[test]
fn the_hosts_limits_hold() {
    let folder = Folder::with("a.csv", format!("a,b,c\n{}", "some words,1,2\n".repeat(100)));
    let (builder, script) = (|| folder.builder("cpu"), "load_table(`a.csv`)");
    fails_in(builder().max_list_items(99), script, "limit of 99 items in lists");
    fails_in(builder().max_list_items(2), script, "limit of 2 in a map");
    fails_in(builder().max_string_bytes(999), script, "limit of 999 bytes in strings");
    assert_eq!(fails_in(builder().memory_limit(1599), script, "over the limit"), 0);
    fails_in(builder().memory_limit(1599), "load(`a.csv`, #{ usecols: [1, 2] })", "over the limit");
    let mut session = builder().max_list_items(100).max_string_bytes(1000).build().unwrap();
    assert_eq!(session.eval::<i64>("load_table(`a.csv`).a.len()").unwrap(), 100);
}
