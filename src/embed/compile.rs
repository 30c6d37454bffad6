//! Compiles a script, and runs Rhai's optimiser where that is safe. Closures need it to see `pi` and
//! the other constants, which they would else try to capture.

use rhai::{AST, ASTNode, Engine, Expr, OptimizationLevel, ParseError, Scope, Stmt};
use rustc_hash::FxHashMap;

use crate::script::dialect;
use crate::script::registry::constants;

/// The most that folding may add to a script, in values and bytes of text.
const MOST_FOLDED: usize = 1 << 20;

/// Also gives the names of the constants that it has folded in: those that the script mentions, and
/// that no variable of `scope` hides.
pub fn compile(
    engine: &Engine,
    text: &str,
    scope: &Scope,
) -> Result<(AST, Vec<&'static str>), ParseError> {
    let ast = dialect::compile(engine, text)?;
    if folded_size(&ast) > MOST_FOLDED {
        return Ok((ast, Vec::new()));
    }
    let (mut variables, mut folded) = (Scope::new(), Vec::new());
    for (name, _) in constants().filter(|(name, _)| text.contains(name)) {
        if scope.contains(name) {
            variables.push(name, ());
        } else {
            folded.push(name);
        }
    }
    Ok((engine.optimize_ast(&variables, ast, OptimizationLevel::Simple), folded))
}

/// The optimiser knows no limits, and each `const b = [a, a]` doubles what it holds.
fn folded_size(ast: &AST) -> usize {
    let (mut sizes, mut total) = (FxHashMap::<_, usize>::default(), 0_usize);
    ast.walk(&mut |path| {
        let size = match path.last() {
            Some(ASTNode::Expr(Expr::Variable(variable, ..))) => {
                sizes.get(&variable.1).copied().unwrap_or(0)
            }
            Some(ASTNode::Expr(Expr::StringConstant(text, _))) => 1 + text.len(),
            _ => 1,
        };
        if matches!(path.last(), Some(ASTNode::Expr(Expr::Variable(..)))) {
            total = total.saturating_add(size);
        }
        for node in path {
            if let ASTNode::Stmt(Stmt::Var(definition, flags, _)) = node
                && flags.contains(rhai::ASTFlags::CONSTANT)
            {
                *sizes.entry(definition.0.name.clone()).or_default() += size;
            }
        }
        total <= MOST_FOLDED
    });
    total
}
