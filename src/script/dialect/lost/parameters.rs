//! Finds the parameters whose changes no one sees.

use rhai::{ASTNode, Expr, Position, Stmt, StmtBlock};

/// What does not depend on an array's elements.
const OUTLINE: [&str; 5] = ["len", "shape", "size", "ndim", "dtype"];

/// The variable that a statement changes as NumPy would in place: by an index, or by `+=`.
pub fn written(statement: &Stmt) -> Option<&Expr> {
    let Stmt::Assignment(parts) = statement else { return None };
    match &parts.1.lhs {
        Expr::Index(link, ..) | Expr::Dot(link, ..) => Some(&link.lhs),
        variable => parts.0.is_op_assignment().then_some(variable),
    }
}

pub fn is_variable(expression: &Expr, name: &str) -> bool {
    matches!(expression, Expr::Variable(parts, ..) if parts.1 == name && parts.2.is_empty())
}

/// Whether a body changes a parameter, and from then on reads it only to change it further.
pub fn is_lost(name: &str, body: &StmtBlock) -> bool {
    let is_write = |node: &ASTNode| match node {
        ASTNode::Stmt(statement) => written(statement).is_some_and(|it| is_variable(it, name)),
        _ => false,
    };
    let (mut first_write, mut last_read, mut is_doubtful) = (None, None, false);
    // Unlike a write by an index, `+=` can change the shape and the dtype.
    let mut keeps_outline = true;
    let mut visit = |path: &[ASTNode]| {
        let (&node, outer) = path.split_last().expect("a path ends at its node");
        match node {
            ASTNode::Stmt(Stmt::Assignment(parts)) if is_write(&node) => {
                keeps_outline &= !is_variable(&parts.1.lhs, name);
                // What a loop reads before the write, it reads after it too.
                first_write
                    .get_or_insert(outer.iter().find_map(loop_start).unwrap_or(node.position()));
            }
            ASTNode::Expr(read) if is_variable(read, name) => {
                let is_outline = keeps_outline && outer.last().is_some_and(takes_outline);
                if !is_outline && !outer.iter().any(is_write) {
                    last_read = last_read.max(Some(read.position()));
                }
            }
            _ => is_doubtful |= obscures(node, name),
        }
        true
    };
    body.iter().for_each(|statement| _ = statement.walk(&mut Vec::new(), &mut visit));
    !is_doubtful && last_read < first_write
}

/// Whether an expression is `len(x)`, `x.shape[0]` or the like.
fn takes_outline(node: &ASTNode) -> bool {
    let name = match node {
        ASTNode::Expr(Expr::FnCall(call, _)) => &call.name,
        ASTNode::Expr(Expr::Dot(link, ..)) => match &link.rhs {
            Expr::MethodCall(call, _) => &call.name,
            Expr::Property(parts, _) => &parts.2,
            Expr::Index(index, ..) if let Expr::Property(parts, _) = &index.lhs => &parts.2,
            _ => return false,
        },
        _ => return false,
    };
    OUTLINE.contains(&name.as_str())
}

/// Where the part that repeats begins.
fn loop_start(node: &ASTNode) -> Option<Position> {
    match node {
        ASTNode::Stmt(Stmt::For(parts, _)) => Some(parts.2.body.position()),
        ASTNode::Stmt(Stmt::While(_, position) | Stmt::Do(.., position)) => Some(*position),
        _ => None,
    }
}

/// Whether a node gives a name another meaning, or may read it where a walk does not look.
fn obscures(node: ASTNode, name: &str) -> bool {
    match node {
        ASTNode::Stmt(Stmt::Var(parts, ..)) => parts.0.name == name,
        ASTNode::Stmt(Stmt::For(parts, _)) => parts.0.name == name,
        ASTNode::Stmt(Stmt::Share(captured)) => captured.iter().any(|it| it.0.name == name),
        ASTNode::Stmt(Stmt::BreakLoop(value, ..)) => value.is_some(),
        ASTNode::Stmt(Stmt::FnCall(call, _)) | ASTNode::Expr(Expr::FnCall(call, _)) => {
            call.capture_parent_scope || call.name == "eval"
        }
        _ => false,
    }
}
