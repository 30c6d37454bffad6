//! Changes that NumPy would make in place, and that are lost on a value: `a.sort();`, and a write to
//! a parameter that is not read again. Only a run shows whether the value is an array, so each such
//! statement gets a guard before it.

mod parameters;

use std::mem::{replace, take};

use rhai::{
    AST, ASTFlags, ASTNode, BinaryExpr, Dynamic, Engine, Expr, FnCallExpr, ImmutableString, Module,
    NativeCallContext, Position, ScriptFuncDef, ScriptFuncPayload, Stmt, StmtBlock, Token,
};

use crate::array::Array;
use crate::script::RhaiResult;
use crate::script::lexer::lex;
use parameters::{is_lost, is_variable, written};

/// NumPy's versions of these change their first argument.
const IN_PLACE: [&str; 3] = ["sort", "add_at", "put_along_axis"];

/// A method that fails with a message if it is called on an array with axes, unless the script has
/// its own function of the name that follows the message.
const GUARD: &str = "refuse_lost_change";

pub fn install(engine: &mut Engine) {
    let guard = |context: NativeCallContext, value: &mut Dynamic, message: &str, name: &str| {
        let defines = |module: &Module| module.iter_script_fn_info().any(|own| own.2 == name);
        let has_axes = value.read_lock::<Array>().is_some_and(|array| array.ndim() > 0);
        let is_lost = has_axes && !context.iter_namespaces().any(defines);
        if is_lost { RhaiResult::<()>::Err(message.into()) } else { Ok(()) }
    };
    engine.register_fn(GUARD, guard);
}

/// Adds the guards to the script that `text` was parsed to.
pub fn guard(ast: AST, text: &str) -> AST {
    let has_call = IN_PLACE.iter().any(|name| text.contains(name));
    if !has_call && !ast.has_functions() {
        return ast;
    }
    let lexemes = if has_call { lex(text) } else { Vec::new() };
    let pairs = lexemes.windows(2).filter(|pair| pair[0].token == Token::SemiColon);
    let after_semicolon: Vec<_> = pairs.map(|pair| pair[1].position).collect();

    let (mut statements, mut functions) = (ast.statements().to_vec(), Module::new());
    let has_value = lexemes.last().is_none_or(|last| last.token != Token::SemiColon);
    Walk::default().block(&mut statements, has_value);
    for function in ast.iter_fn_def() {
        let mut function = ScriptFuncDef::clone(function);
        let ScriptFuncPayload::Statements(body) = &mut function.body;
        // A closure's parameters include what it has captured, and those do change.
        let is_named = rhai::is_valid_identifier(&function.name);
        let parameters = function.params.iter().filter(|_| is_named);
        let lost = parameters.filter(|name| is_lost(name, body)).cloned().collect();
        let has_value = after_semicolon.binary_search(&body.end_position()).is_err();
        Walk { lost }.block(body.statements_mut(), has_value);
        functions.set_script_fn(function);
    }
    AST::new(statements, functions)
}

#[derive(Default)]
struct Walk {
    /// The parameters whose changes no one sees.
    lost: Vec<ImmutableString>,
}

impl Walk {
    /// `is_used` says whether anything takes the value of the last statement.
    fn block(&self, statements: &mut [Stmt], is_used: bool) {
        let count = statements.len();
        for (at, statement) in statements.iter_mut().enumerate() {
            self.statement(statement, is_used && at + 1 == count);
        }
    }

    fn statement(&self, statement: &mut Stmt, is_used: bool) {
        match statement {
            Stmt::If(flow, _) | Stmt::TryCatch(flow, _) => {
                self.block(flow.body.statements_mut(), is_used);
                self.block(flow.branch.statements_mut(), is_used);
            }
            Stmt::While(flow, _) | Stmt::Do(flow, ..) => {
                self.block(flow.body.statements_mut(), false)
            }
            Stmt::For(parts, _) => self.block(parts.2.body.statements_mut(), false),
            Stmt::Block(block) => self.block(block.statements_mut(), is_used),
            Stmt::Switch(parts, _) => {
                parts
                    .1
                    .expressions
                    .iter_mut()
                    .for_each(|arm| self.expression(&mut arm.rhs, is_used));
            }
            Stmt::Var(parts, ..) => self.expression(&mut parts.1, true),
            Stmt::Assignment(parts) => self.expression(&mut parts.1.rhs, true),
            Stmt::Expr(expression) => self.expression(expression, is_used),
            _ => {}
        }
        let dropped = || dropped_result(statement).filter(|_| !is_used);
        if let Some(guard) = self.lost_write(statement).or_else(dropped) {
            let position = statement.position();
            let both = [Stmt::Expr(guard.into()), take(statement)];
            *statement = Stmt::Block(StmtBlock::new(both, position, position).into());
        }
    }

    fn expression(&self, expression: &mut Expr, is_used: bool) {
        if let Expr::Stmt(block) = expression {
            self.block(block.statements_mut(), is_used);
        }
    }

    fn lost_write(&self, statement: &Stmt) -> Option<Expr> {
        let variable = written(statement)?;
        let name = self.lost.iter().find(|name| is_variable(variable, name))?;
        let message = format!(
            "this changes only the function's own copy of `{name}`, as arrays are values: \
             return `{name}`, and assign the result of the call"
        );
        let Stmt::Assignment(parts) = statement else { return None };
        Some(on_owner(&parts.1.lhs, guard_call(message, "", variable.position())))
    }
}

/// Calls a method on the part of a chain that comes before any index, as `m.w` does in `m.w[0]`.
fn on_owner(chain: &Expr, call: Expr) -> Expr {
    match chain {
        Expr::Dot(link, flags, position) => {
            let link = BinaryExpr { lhs: link.lhs.clone(), rhs: on_owner(&link.rhs, call) };
            Expr::Dot(link.into(), *flags, *position)
        }
        Expr::Index(link, ..) => method(link.lhs.clone(), call),
        last => method(last.clone(), call),
    }
}

/// The guard for a call of a function in [`IN_PLACE`] on a variable, or on a part of one.
fn dropped_result(statement: &Stmt) -> Option<Expr> {
    let refusal = |call: &FnCallExpr, position| {
        let name = IN_PLACE.iter().find(|&&name| call.name == name && !call.is_qualified())?;
        let message = format!(
            "the result of `{name}` is dropped, and arrays never change in place: write `a = {name}(a…)`"
        );
        Some(guard_call(message, name, position))
    };
    let guard = match statement {
        Stmt::FnCall(call, position) => {
            method(call.args.first()?.clone(), refusal(call, *position)?)
        }
        Stmt::Expr(expression) => {
            let mut chain = Expr::clone(expression);
            let last = last_link(&mut chain);
            match replace(last, Expr::Unit(Position::NONE)) {
                Expr::MethodCall(call, position) => *last = refusal(&call, position)?,
                Expr::FnCall(call, position) => {
                    *last = method(call.args.first()?.clone(), refusal(&call, position)?);
                }
                _ => return None,
            }
            chain
        }
        _ => return None,
    };
    // The guard evaluates the receiver once more, so that must have no effect.
    let is_harmless = guard.walk(&mut Vec::new(), &mut |path| match path[path.len() - 1] {
        ASTNode::Expr(Expr::FnCall(call, _)) => call.is_operator_call(),
        ASTNode::Expr(Expr::MethodCall(call, _)) => call.name == GUARD,
        node => node.is_expr(),
    });
    is_harmless.then_some(guard)
}

/// Rhai nests a chain to the right.
fn last_link(chain: &mut Expr) -> &mut Expr {
    match chain {
        Expr::Dot(link, ..) | Expr::Index(link, ..) => last_link(&mut link.rhs),
        last => last,
    }
}

fn method(receiver: Expr, call: Expr) -> Expr {
    let position = call.position();
    Expr::Dot(BinaryExpr { lhs: receiver, rhs: call }.into(), ASTFlags::empty(), position)
}

fn guard_call(message: String, name: &str, position: Position) -> Expr {
    thread_local! {
        // Only the parser can hash a call.
        static CALL: Box<FnCallExpr> = {
            let ast = Engine::new_raw().compile(format!("x.{GUARD}(y, z)")).expect("it parses");
            let [Stmt::Expr(chain)] = ast.statements() else { unreachable!("one expression") };
            match last_link(&mut chain.clone()) {
                Expr::MethodCall(call, _) => call.clone(),
                _ => unreachable!("it ends in a method"),
            }
        };
    }
    let mut call = CALL.with(Clone::clone);
    call.args[0] = Expr::StringConstant(message.into(), position);
    call.args[1] = Expr::StringConstant(name.into(), position);
    Expr::MethodCall(call, position)
}
