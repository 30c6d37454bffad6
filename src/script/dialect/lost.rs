//! Changes that NumPy would make in place, and that are lost on a value: `a.sort();`, and a write to
//! a parameter that is not read again. Only a run shows whether the value is an array, so each such
//! statement gets a guard before it.

use std::mem::{replace, take};

use rhai::{
    AST, ASTFlags, ASTNode, BinaryExpr, Dynamic, Engine, Expr, FnCallExpr, ImmutableString, Module,
    Position, ScriptFuncDef, ScriptFuncPayload, Stmt, StmtBlock, Token,
};

use crate::array::Array;
use crate::script::RhaiResult;
use crate::script::lexer::lex;

/// NumPy's versions of these change their first argument.
const IN_PLACE: [&str; 3] = ["sort", "add_at", "put_along_axis"];

/// A method that fails with its argument if it is called on an array.
const GUARD: &str = "refuse_lost_change";

pub fn install(engine: &mut Engine) {
    engine.register_fn(GUARD, |value: &mut Dynamic, message: ImmutableString| -> RhaiResult<()> {
        if value.is::<Array>() { Err(message.into()) } else { Ok(()) }
    });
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
        Some(method(variable.clone(), guard_call(message, variable.position())))
    }
}

/// The variable that a statement changes as NumPy would in place: by an index, or by `+=`.
fn written(statement: &Stmt) -> Option<&Expr> {
    let Stmt::Assignment(parts) = statement else { return None };
    match &parts.1.lhs {
        Expr::Index(link, ..) | Expr::Dot(link, ..) => Some(&link.lhs),
        variable => parts.0.is_op_assignment().then_some(variable),
    }
}

fn is_variable(expression: &Expr, name: &str) -> bool {
    matches!(expression, Expr::Variable(parts, ..) if parts.1 == name && parts.2.is_empty())
}

/// Whether a body changes a parameter, and from then on reads it only to change it further.
fn is_lost(name: &str, body: &StmtBlock) -> bool {
    let is_write = |node: &ASTNode| matches!(node, ASTNode::Stmt(statement) if written(statement).is_some_and(|variable| is_variable(variable, name)));
    let (mut first_write, mut last_read, mut is_doubtful) = (None, None, false);
    let mut visit = |path: &[ASTNode]| {
        let node = path[path.len() - 1];
        match node {
            // What a loop reads before the write, it reads after it too.
            _ if is_write(&node) => {
                first_write
                    .get_or_insert(path.iter().find_map(loop_start).unwrap_or(node.position()));
            }
            ASTNode::Expr(read) if is_variable(read, name) && !path.iter().any(is_write) => {
                last_read = last_read.max(Some(read.position()));
            }
            ASTNode::Stmt(statement) => is_doubtful |= obscures(statement, name),
            _ => {}
        }
        true
    };
    body.iter().for_each(|statement| _ = statement.walk(&mut Vec::new(), &mut visit));
    !is_doubtful && last_read < first_write
}

/// Where the part that repeats begins.
fn loop_start(node: &ASTNode) -> Option<Position> {
    match node {
        ASTNode::Stmt(Stmt::For(parts, _)) => Some(parts.2.body.position()),
        ASTNode::Stmt(Stmt::While(_, position) | Stmt::Do(.., position)) => Some(*position),
        _ => None,
    }
}

/// Whether a statement gives a name another meaning, or may read it where a walk does not look.
fn obscures(statement: &Stmt, name: &str) -> bool {
    match statement {
        Stmt::Var(parts, ..) => parts.0.name == name,
        Stmt::For(parts, _) => parts.0.name == name,
        Stmt::Share(variables) => variables.iter().any(|variable| variable.0.name == name),
        Stmt::BreakLoop(value, ..) => value.is_some(),
        _ => false,
    }
}

/// The guard for a call of a function in [`IN_PLACE`] on a variable, or on a part of one.
fn dropped_result(statement: &Stmt) -> Option<Expr> {
    let refusal = |call: &FnCallExpr, position| {
        let name = IN_PLACE.iter().find(|&&name| call.name == name && !call.is_qualified())?;
        let message = format!(
            "the result of `{name}` is dropped, and arrays never change in place: write `a = {name}(a…)`"
        );
        Some(guard_call(message, position))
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

fn guard_call(message: String, position: Position) -> Expr {
    thread_local! {
        // Only the parser can hash a call.
        static CALL: Box<FnCallExpr> = {
            let ast = Engine::new_raw().compile(format!("x.{GUARD}(y)")).expect("it parses");
            let [Stmt::Expr(chain)] = ast.statements() else { unreachable!("one expression") };
            match last_link(&mut chain.clone()) {
                Expr::MethodCall(call, _) => call.clone(),
                _ => unreachable!("it ends in a method"),
            }
        };
    }
    let mut call = CALL.with(Clone::clone);
    call.args[0] = Expr::StringConstant(message.into(), position);
    Expr::MethodCall(call, position)
}
