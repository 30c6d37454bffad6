//! The numeric dialect: NumPy's slices, and errors where stock Rhai would silently give a NumPy
//! user a wrong answer.

mod containers;
mod numbers;
mod slices;
mod tokens;
mod traps;

use rhai::Engine;

pub use tokens::compile;

/// That of `*`.
const MATMUL_PRECEDENCE: u8 = 180;

pub fn install(engine: &mut Engine) {
    engine.register_custom_operator("@", MATMUL_PRECEDENCE).expect("Rhai reserves `@`");
    numbers::install(engine);
    containers::install(engine);
    slices::install(engine);
    tokens::install(engine);
}
