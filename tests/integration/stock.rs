//! Programs that use no arrays run in a session as they do in stock Rhai.

use std::sync::mpsc;

use arrhai::rhai::{Dynamic, Engine};

use crate::harness::session;

const PROGRAMS: &[&str] = &[
    // Numbers.
    "let n = 7; n /= 2; [n, -n % 2, n / -2, 2 ** 10, 7.0 / 2, 1 << 4 + 1, 0xff & 15, round(2.5), abs(-3)]",
    "[min(1, 2), max(1.5, 2), sign(-3), floor(2.7), sqrt(16.0), to_int(3.9), parse_int(\"12\"), PI()]",
    "let zero = 0; let seen = []; try { 1 / zero; } catch (error) { seen.push(error.message); }
     try { (-9223372036854775807 - 1) / (zero - 1); } catch (error) { seen.push(error.message); } seen",
    "let bits = 0; bits[3] = true; bits[0..2] = 3; [bits, bits.get_bit(3), bits.to_hex()]",
    // Text.
    r#"let s = "Hello, wörld"; s.replace("l", "L"); s[0] = 'J'; s.pad(14, '!');
       [s, s.len, s[1..4], s.split(", "), s.to_upper(), "ö" in s, `${s.len() > 3}: ${[1, 2.0]}`]"#,
    // Lists and maps.
    "let l = [3, 1, 2]; l.sort(); l.push(9); l += [4]; l.sort(|a, b| b - a); l.reverse(); l",
    "let m = #{ l: [3, 1], deep: [[2, 1]] }; m.l.sort(); sort(m.deep[0]); m",
    "let calls = 0; let pick = || { calls += 1; 0 }; let l = [[2, 1]]; l[pick.call()].sort(); [l, calls]",
    "let o = #{ n: 0, sort: || this.n += 1 }; o.sort(); o.sort(); o.n",
    "fn sort() { this = 5; } let x = 1; x.sort(); x",
    "let l = [1, 2, 3, 4]; [l.map(|x| x * x), l.filter(|x| x > 2), l.reduce(|s, x| s + x, 0), l.all(|x| x > 0),
     l.index_of(3), l.extract(1..3), l[-1], l == [1, 2, 3, 4], 5 in l, l.split(2)]",
    "let m = #{ b: 1, \"a b\": [2] }; m.c = m?.d ?? 3; m.remove(\"b\"); [m, m.keys(), m.to_json(), \"c\" in m]",
    "let b = blob(4, 7); b.push(1); b.write_le(0, 2, 513); b",
    // Functions.
    "fn fib(n) { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } } print(fib(15)); fib(1)",
    "fn clear(l, n, m) { l[0] = 0; n += 1; m.new_key = 1; m.l[0] = 2; } let l = [1]; clear(l, 1, #{ l: l }); l",
    "fn sum(l) { -1 } fn help() { 2 } fn progress(x) { x } fn free(x) { x } [sum([1]), help(), progress(3), free(4)]",
    "fn bump(by) { this += by; } let x = 1; x.bump(2); let f = Fn(\"bump\").curry(5); x.call(f); x",
    "let n = 0; let tick = || n += 1; tick.call(); tick.call(); n",
    "const K = 2; fn scaled(x) { x * global::K } scaled(4)",
    "let pi = 3; let inf = \"x\"; let zeros = 1; let at = || pi + zeros; [at.call(), inf]",
    // Control.
    "let out = []; for (x, i) in range(10, 0, -3) { if i == 1 { continue; } out.push(x); }
     let n = 0; do { n += 2; } until n > 5; out.push(loop { n += 1; if n > 8 { break n; } }); out",
    "let out = []; for x in [1, 5, 20, \"a\"] { out.push(switch x { 1 | 2 => \"low\", \"a\" => \"text\", 3..10 if x > 4 => \"mid\", _ => \"other\" }); } out",
    "fn fail() { throw #{ code: 7 }; } let code = 0; try { fail(); } catch (error) { code = error.code; } code",
    "let x = 1; { let x = 2; print(x); } if x == 1 { return \"early\"; } x",
    "fn stop() { exit(3); } stop(); 4",
    "let x = 1; eval(\"let y = x + 1;\"); [y, type_of(y), type_of([]), is_def_var(\"y\")]",
];

#[test]
fn ordinary_programs_give_the_same_values_and_print_the_same() {
    for program in PROGRAMS {
        let (sender, lines) = mpsc::channel();
        let sink = move |line: &str| sender.send(line.to_owned()).unwrap();
        let (mut stock, mut ours) = (Engine::new(), session("cpu"));
        stock.set_max_call_levels(64).set_max_expr_depths(0, 0).on_print(sink.clone());
        ours.on_print(sink);
        ours.on_warning(|_| ());
        let outcome = |value: Dynamic| (format!("{value:?}"), lines.try_iter().collect::<Vec<_>>());
        let expected =
            outcome(stock.eval(program).unwrap_or_else(|error| panic!("{program}: {error}")));
        assert_eq!(
            outcome(ours.eval(program).unwrap_or_else(|error| panic!("{error}"))),
            expected,
            "{program}"
        );
    }
}
