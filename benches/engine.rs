//! The cost of a session, of a host's call, of recording an operation, of a cache hit, of the main
//! kernels and of large copies, on the device that `ARRHAI_DEVICE` names.

use std::hint::black_box;

use arrhai::rhai::Dynamic;
use arrhai::{Array, Session};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

/// Repetitions inside one script, so that starting it does not count.
const REPEATS: u64 = 1000;

const SIDE: u64 = 2048;

fn device() -> String {
    std::env::var("ARRHAI_DEVICE").unwrap_or("auto".into())
}

/// A type whose `+` does nothing, to show what Rhai itself takes to call an overloaded operator.
#[derive(Clone)]
struct Token(u64);

fn session(setup: &str) -> Session {
    let mut session = Session::builder().device(&device()).trusted().build().expect("it opens");
    session.engine_mut().register_fn("token", || Token(1));
    session.engine_mut().register_fn("+", |a: &mut Token, b: Token| Token(a.0 ^ b.0));
    session.eval::<()>(setup).expect("the setup runs");
    session
}

fn measure(
    criterion: &mut Criterion,
    group: &str,
    count: u64,
    setup: &str,
    scripts: &[(&str, String)],
) {
    let (mut session, mut group) = (session(setup), criterion.benchmark_group(group));
    group.throughput(Throughput::Elements(count));
    for (name, script) in scripts {
        let script = session.compile(name, script).expect("the script compiles");
        group.bench_function(*name, |bencher| {
            bencher.iter(|| black_box(session.run::<Dynamic>(&script).expect("the script runs")));
        });
    }
}

fn overhead(criterion: &mut Criterion) {
    let scripts = [
        ("rhai_alone", "i + 1"),
        ("rhai_operator", "t + t"),
        ("record", "x + x"),
        ("record_call", "sum(x, #{ axis: 0, keepdims: true })"),
        ("record_slice", "x[1:-1]"),
        ("record_slices", "grid[1:-1, :-2]"),
        ("cache_hit", "compute(sqrt(x * x + 1.0) - x / 3.0)"),
        ("read_back", "sum(x * x).item()"),
    ];
    let scripts =
        scripts.map(|(name, body)| (name, format!("for i in 0..{REPEATS} {{ let y = {body}; }}")));
    let setup = "let x = compute(rand(1000, f32)); let grid = compute(rand([25, 40], f32)); let t = token();";
    measure(criterion, "overhead", REPEATS, setup, &scripts);
}

fn kernels(criterion: &mut Criterion) {
    let scripts = [
        ("map", "a * b + 1.0"),
        ("sum", "sum(a)"),
        ("sum_rows", "sum(a, 1)"),
        ("sum_columns", "sum(a, 0)"),
        ("softmax", "softmax(a, 1)"),
        ("stencil", "a[:-2] + a[2:] + roll(a, 1, 1)[1:-1]"),
        ("transpose", "a.T + 0.0"),
        ("matmul", "a @ b"),
    ];
    let scripts = scripts.map(|(name, value)| (name, format!("compute({value})")));
    let random = format!("compute(rand([{SIDE}, {SIDE}], f32))");
    measure(
        criterion,
        "kernels",
        SIDE * SIDE,
        &format!("let a = {random}; let b = {random};"),
        &scripts,
    );
}

fn embedding(criterion: &mut Criterion) {
    let (mut session, mut group) = (session(""), criterion.benchmark_group("embedding"));
    let device = device();
    group.bench_function("new_session", |bencher| {
        bencher.iter(|| Session::new(&device).expect("it opens"))
    });

    let formula = session.compile("formula", "sqrt(x * x + 1.0) - x / 3.0").expect("it compiles");
    for size in [1000, 1_000_000, 16_000_000] {
        let input: Vec<_> = (0..size).map(|at| at as f32).collect();
        let mut round = || -> Result<Vec<f32>, arrhai::ScriptError> {
            session.set("x", session.array(&input, &[size])?)?;
            Ok(session.run::<Array>(&formula)?.to_vec()?)
        };
        group.bench_function(format!("formula/{size}"), |bencher| {
            bencher.iter(|| round().expect("it runs"))
        });
    }
}

fn copies(criterion: &mut Criterion) {
    const BYTES: usize = 1 << 30;

    let (session, mut group) = (session(""), criterion.benchmark_group("copies"));
    group.throughput(Throughput::Bytes(BYTES as u64)).sample_size(10);
    let host = vec![1.5_f32; BYTES / size_of::<f32>()];
    let upload = || session.array(&host, &[host.len()]).expect("it fits");
    // The read waits until all has arrived.
    let arrive = |session: &Session| session.array(&[0_u8], &[1])?.to_vec::<u8>();
    group.bench_function("upload", |bencher| bencher.iter(|| (upload(), arrive(&session))));
    let array = upload();
    group.bench_function("download", |bencher| {
        bencher.iter(|| array.to_vec::<f32>().expect("it fits"))
    });
}

criterion_group!(benches, copies, embedding, overhead, kernels);
criterion_main!(benches);
