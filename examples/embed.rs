//! A host gives a script its data and a function of its own, and reads the result back.

use arrhai::{Array, Session};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut session = Session::new("auto")?;
    session.engine_mut().register_fn("threshold", || 1.0);

    let readings: Vec<f32> = (0..12).map(|step| (step * step % 7) as f32).collect();
    let readings = session.array(&readings, &[3, 4])?;
    session.set("readings", readings);

    // Functions and variables last from one call to the next.
    session.eval::<()>("fn z_scores(x) { (x - mean(x)) / std(x) }")?;
    let outliers: Array = session.eval("sum(abs(z_scores(readings)) > threshold(), 1)")?;
    println!("outliers in each row, on {}: {:?}", outliers.device(), outliers.to_vec::<i64>()?);

    // An error names its cause and its line, and leaves the session usable.
    if let Err(error) = session.eval::<Array>("readings @ readings") {
        println!("{error}");
    }
    println!("{}", session.memory_report()?);
    Ok(())
}
