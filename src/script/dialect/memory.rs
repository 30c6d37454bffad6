//! `mem_report()` and `free(…)` as syntax, because a function sees only copies of variables.

use rhai::{
    ASTFlags, BinaryExpr, Dynamic, Engine, EvalContext, Expr, LexError, OpAssignment, Position,
    Stmt, StmtBlock, Token,
};

use crate::error::Error;
use crate::script::RhaiResult;
use crate::script::contents::Named;
use crate::script::functions::memory::Freeing;
use crate::script::thrown::thrown;

/// What the name `free` becomes where it is called.
pub const FREE: &str = "free_place";

pub fn install(engine: &mut Engine) {
    let refuse = |advice: &str| Err(LexError::Runtime(advice.into()).into_err(Position::NONE));
    engine.register_custom_syntax_with_state_raw(
        "mem_report",
        move |symbols, next, _| match (symbols.len(), next) {
            (1, "()") => Ok(Some("()".into())),
            (1, _) => refuse("write `mem_report()`"),
            _ => Ok(None),
        },
        false,
        |context, _, _| context.call_native_fn("mem_report", (Named::in_scope(context.scope()),)),
    );
    engine.register_custom_syntax_with_state_raw(
        FREE,
        move |symbols, next, _| match (symbols.len(), next) {
            (1, "(") => Ok(Some("(".into())),
            (2, _) => Ok(Some("$expr$".into())),
            (3, ")") => Ok(Some(")".into())),
            (4, _) => Ok(None),
            _ => refuse("`free` takes one variable, as in `free(a)`"),
        },
        false,
        |context, inputs, _| free(context, &inputs[0]),
    );
}

fn free(context: &mut EvalContext, place: &Expr) -> RhaiResult<Dynamic> {
    let position = place.start_position();
    if context.iter_namespaces().any(|module| module.get_script_fn("free", 1).is_some()) {
        let argument = context.eval_expression_tree(&place.into())?;
        return context.call_fn("free", (argument,));
    }
    if !is_place(place) {
        let cause = "this is not a variable that can change, or an item of one";
        return Err(thrown("free", Error::Argument(cause.into())));
    }
    let rhs = Expr::DynamicConstant(Dynamic::from(Freeing).into(), position);
    let operator = OpAssignment::new_op_assignment_from_token(Token::OrAssign, position);
    let assignment = Stmt::Assignment((operator, BinaryExpr { lhs: place.clone(), rhs }).into());
    let block = Expr::Stmt(StmtBlock::new([assignment], position, position).into());
    context.eval_expression_tree(&(&block).into())
}

fn is_place(expression: &Expr) -> bool {
    let is_variable = |root: &Expr| matches!(root, Expr::Variable(..) | Expr::ThisPtr(_));
    match expression {
        Expr::Dot(link, ..) | Expr::Index(link, ..) => {
            is_variable(&link.lhs) && calls_nothing(expression)
        }
        root => is_variable(root),
    }
}

/// Whether a chain, which Rhai nests to the right, has only properties and indices.
fn calls_nothing(chain: &Expr) -> bool {
    match chain {
        Expr::MethodCall(..) => false,
        Expr::Index(_, flags, _) if flags.contains(ASTFlags::BREAK) => true,
        Expr::Dot(link, ..) | Expr::Index(link, ..) => {
            !matches!(link.lhs, Expr::MethodCall(..)) && calls_nothing(&link.rhs)
        }
        _ => true,
    }
}
