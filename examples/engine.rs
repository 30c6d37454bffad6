//! A host adds arrays to a Rhai engine that it already has.

use arrhai::rhai::{Engine, Scope};
use arrhai::{Array, Package};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut engine = Engine::new();
    let package = Package::new("auto")?;
    package.register_into_engine_as(&mut engine, "np");

    let mut scope = Scope::new();
    scope.push("image", package.workspace().array(&[1_u8, 2, 3, 4, 5, 6], &[2, 3])?);
    let plain: Array = engine.eval_with_scope(&mut scope, "image[np::at(1, np::every(2))] * 10")?;

    // So far this is stock Rhai. The dialect adds slices, and changes what some scripts mean.
    assert_eq!(engine.eval::<f64>("log(100.0)")?, 2.0);
    arrhai::enable_dialect(&mut engine, &["np"]);
    let sliced: Array = engine.eval_with_scope(&mut scope, "image[1, ::2] * 10")?;

    assert_eq!(plain.to_vec::<u8>()?, sliced.to_vec::<u8>()?);
    println!("{sliced}");
    Ok(())
}
