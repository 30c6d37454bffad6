//! The numeric dialect: NumPy's slices, and errors where stock Rhai would silently give a NumPy
//! user a wrong answer.

mod containers;
mod division;
mod lost;
mod memory;
mod numbers;
mod slices;
mod tokens;
mod traps;

use rhai::{AST, Engine, ParseError};

pub use tokens::{install as name_modules, parse};

/// That of `*`.
const MATMUL_PRECEDENCE: u8 = 180;

/// Turns on the numeric dialect, which a [`Session`](crate::Session) always has, in an engine that
/// has the [`Package`](crate::Package). It changes what some scripts mean: the manual lists how.
///
/// In an index, `::` is part of a slice unless it follows an imported module or one of
/// `namespaces`, so name every static module that the engine has. This takes over the engine's
/// `on_parse_token`.
///
/// ```
/// let mut engine = arrhai::rhai::Engine::new();
/// arrhai::Package::new("auto")?.register_into_engine_as(&mut engine, "np");
/// arrhai::enable_dialect(&mut engine, &["np"]);
/// let a: arrhai::Array = engine.eval("np::eye(4)[1:3, np::newaxis, ::2]")?;
/// assert_eq!(a.shape(), [2, 1, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn enable_dialect(engine: &mut Engine, namespaces: &[&str]) {
    engine.register_custom_operator("@", MATMUL_PRECEDENCE).expect("Rhai reserves `@`");
    numbers::install(engine);
    division::install(engine);
    lost::install(engine);
    containers::install(engine);
    slices::install(engine);
    memory::install(engine);
    tokens::install(engine, namespaces);
}

/// Compiles with the parts of the dialect that an engine cannot apply by itself.
pub fn compile(engine: &Engine, text: &str) -> Result<AST, ParseError> {
    parse(engine, text).map(|ast| lost::guard(ast, text))
}
