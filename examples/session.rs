//! A host compiles a user's formula once, runs it on each batch of data, and lends it a function.

use arrhai::{Array, Session};

const FORMULA: &str = "
    let scores = (readings - mean(readings)) / std(readings);
    print(`median ${median(readings)}`);
    sum(abs(scores) > threshold, 1)";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut session = Session::new("auto")?;
    session.on_print(|line| println!("the script says: {line}"));
    session.register_fn("median", |a: Array| {
        let mut elements = a.to_vec::<f32>()?;
        elements.sort_by(f32::total_cmp);
        Ok(*elements.get(elements.len() / 2).ok_or("the array is empty")?)
    });
    session.set("threshold", 1.0)?;

    let formula = session.compile("formula", FORMULA)?;
    for batch in 1..=3 {
        let readings: Vec<f32> = (0..12).map(|at| (at * at * batch % 7) as f32).collect();
        session.set("readings", session.array(&readings, &[3, 4])?)?;
        let outliers: Array = session.run(&formula)?;
        println!("outliers in each row: {:?}", outliers.to_vec::<i64>()?);
    }

    // What `eval` defines lasts, and the host can call it.
    session.eval::<()>("fn energy(x) { sum(x * x) }")?;
    let energy: f64 = session.call("energy", (session.array(&[3.0, 4.0], &[2])?,))?;
    assert_eq!(energy, 25.0);

    // An error names its cause and its place, and leaves the session usable.
    let error = session.eval::<Array>("readings @ readings").unwrap_err();
    println!("{error}\n{}", session.memory_report()?);
    Ok(())
}
