//! Orders a builder's graph of values into nested blocks. Passes over one range that do not depend
//! on each other become one loop.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

use super::builder::{Builder, Definition, Scope};
use super::{Block, Loop, Statement};
use crate::op::Value;

/// The statements of `scope` that `wanted` need.
pub fn block(builder: &Builder, scope: Scope, wanted: &[Value]) -> Block {
    // A stage is its loops, then what follows from their results.
    let mut stages: Vec<(BTreeMap<Scope, Vec<Value>>, Block)> = Vec::new();
    let mut stage_of = vec![0; builder.definitions.len()];
    for value in needed(builder, scope, wanted) {
        let definition = &builder.definitions[value.index()];
        let inputs = dependencies(builder, definition);
        let mut stage = inputs.iter().map(|input| stage_of[input.index()]).max().unwrap_or(0);
        if builder.scopes[value.index()] == scope {
            stage += usize::from(matches!(definition, Definition::Pass { .. }));
            stages.resize_with(stages.len().max(stage + 1), Default::default);
            let (loops, statements) = &mut stages[stage];
            match definition {
                Definition::Expression(e) => statements.push(Statement::Let(value, e.clone())),
                Definition::Store(store) => statements.push(Statement::Store(*store)),
                Definition::Pass { inside, .. } => loops.entry(*inside).or_default().push(value),
                Definition::Bound(_) => {}
            }
        }
        stage_of[value.index()] = stage;
    }

    let mut block = Block::new();
    for (loops, statements) in stages {
        block.extend(loops.iter().map(|(&inside, passes)| one_loop(builder, inside, passes)));
        block.extend(statements);
    }
    block
}

fn one_loop(builder: &Builder, inside: Scope, passes: &[Value]) -> Statement {
    let (mut all_carries, mut wanted) = (Vec::new(), Vec::new());
    for pass in passes {
        if let Definition::Pass { carries, store, .. } = &builder.definitions[pass.index()] {
            all_carries.extend(carries);
            wanted.extend(carries.iter().map(|carry| carry.next).chain(*store));
        }
    }
    let merged = |carry: &super::Carry| carry.merge.map(|merge| merge.merged);
    let merged: Vec<Value> = all_carries.iter().filter_map(merged).collect();
    Statement::Loop(Loop {
        range: builder.range(inside),
        carries: all_carries,
        body: block(builder, inside, &wanted),
        merge: block(builder, inside.merge(), &merged),
    })
}

/// The values in or inside `scope` that `wanted` depend on, each after its dependencies.
fn needed(builder: &Builder, scope: Scope, wanted: &[Value]) -> Vec<Value> {
    let mut seen = vec![false; builder.definitions.len()];
    let (mut found, mut open) = (Vec::new(), wanted.to_vec());
    while let Some(value) = open.pop() {
        let at = value.index();
        if builder.scopes[at] >= scope && !std::mem::replace(&mut seen[at], true) {
            found.push(value);
            open.extend(dependencies(builder, &builder.definitions[at]));
        }
    }
    found.sort_unstable();
    found
}

fn dependencies(builder: &Builder, definition: &Definition) -> SmallVec<[Value; 3]> {
    match definition {
        Definition::Expression(expression) => expression.operands(),
        Definition::Store(store) => [store.index, store.value]
            .into_iter()
            .chain(store.condition)
            .chain(store.count)
            .collect(),
        Definition::Bound(pass) => pass.iter().copied().collect(),
        Definition::Pass { inside, carries, store } => {
            let range = builder.range(*inside);
            let mut values: SmallVec<_> = smallvec![range.start, range.end];
            values.extend(*store);
            for carry in carries {
                values.extend([carry.initial, carry.next]);
                values.extend(carry.merge.map(|merge| merge.merged));
            }
            values
        }
    }
}
