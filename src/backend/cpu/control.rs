//! Renders a kernel's loops and indices for the CPU.
//!
//! A *gang* of consecutive items, or of the iterations of a spread loop, runs as vectors. That code
//! assumes that each index moves in even steps across the gang, and checks it where a division, a
//! wrap or the edge of a region could break it. If a check fails, or too few iterations are left,
//! the gang starts again one lane at a time. Starting again is safe because a kernel never reads
//! what it writes.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};
use cranelift_frontend::{FunctionBuilder, Variable};
use smallvec::{SmallVec, smallvec};

use super::vector::{self, Lanes, Vectors, flags};
use super::{GANG, scalar};
use crate::kernel::{Block, Expression, IndexOp, Kernel, Loop, Statement};
use crate::op::{DType, Value};

struct Renderer<'a, 'b> {
    b: &'a mut FunctionBuilder<'b>,
    kernel: &'a Kernel,
    arguments: ir::Value,
    /// The address of the flag that ends the kernel early, and where it then goes.
    stop: ir::Value,
    exit: ir::Block,
    buffers: Vec<ir::Value>,
    values: Vec<Lanes>,
    /// While a gang is rendered as vectors, where it starts again.
    retry: Option<ir::Block>,
}

pub fn render(b: &mut FunctionBuilder, kernel: &Kernel) {
    let entry = b.create_block();
    b.append_block_params_for_function_params(entry);
    b.switch_to_block(entry);
    let [arguments, start, end, stop] = [0, 1, 2, 3].map(|at| b.block_params(entry)[at]);
    let buffer = |at| b.ins().load(types::I64, flags(), arguments, 8 * at as i32);
    let buffers = (0..kernel.buffers.len()).map(buffer).collect();
    let values = vec![Lanes::Same(start); kernel.types.len()];

    let exit = b.create_block();
    let mut renderer = Renderer { b, kernel, arguments, stop, exit, buffers, values, retry: None };
    renderer.block(&kernel.prologue);
    if kernel.lanes == 1 {
        renderer.gangs(kernel.item, start, end, |renderer, _| renderer.block(&kernel.body));
    } else {
        renderer.count(start, end, 1, |renderer, item| {
            renderer.set(kernel.item, Lanes::Same(item));
            renderer.block(&kernel.body);
        });
    }
    b.ins().jump(exit, &[]);
    b.switch_to_block(exit);
    b.ins().return_(&[]);
}

impl Renderer<'_, '_> {
    fn get(&self, value: Value) -> Lanes {
        self.values[value.index()].clone()
    }

    fn set(&mut self, value: Value, lanes: Lanes) {
        self.values[value.index()] = lanes;
    }

    fn dtype(&self, value: Value) -> DType {
        self.kernel.type_of(value).dtype()
    }

    fn index(&mut self, number: usize) -> ir::Value {
        self.b.ins().iconst(types::I64, number as i64)
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            match statement {
                Statement::Let(value, expression) => {
                    let lanes = self.expression(expression, self.dtype(*value));
                    self.set(*value, lanes);
                }
                Statement::Store(store) => {
                    let (dtype, base) = (self.dtype(store.value), self.buffers[store.buffer]);
                    vector::store(
                        self.b,
                        dtype,
                        base,
                        &self.get(store.index),
                        &self.get(store.value),
                    );
                }
                Statement::Loop(repeated) if repeated.range.spread => self.spread(repeated),
                Statement::Loop(repeated) => self.serial(repeated),
            }
        }
    }

    fn expression(&mut self, expression: &Expression, dtype: DType) -> Lanes {
        match *expression {
            Expression::Parameter(at) => {
                let offset = 8 * (self.buffers.len() + at) as i32;
                Lanes::Same(self.b.ins().load(
                    scalar::type_of(dtype),
                    flags(),
                    self.arguments,
                    offset,
                ))
            }
            Expression::Constant(bits) => Lanes::Same(scalar::constant(self.b, dtype, bits)),
            Expression::Load { buffer, index, length } => {
                let length = length.map(|length| self.same(length));
                vector::load(self.b, dtype, self.buffers[buffer], &self.get(index), length)
            }
            Expression::Index(op, a, b) => self.index_op(op, &self.get(a), &self.get(b)),
            Expression::Apply(primitive, ref operands) => {
                let dtype = self.dtype(operands[operands.len() - 1]);
                let operands: SmallVec<[_; 3]> =
                    operands.iter().map(|x| &self.values[x.index()]).collect();
                vector::apply(self.b, primitive, dtype, &operands)
            }
            _ => unreachable!("{expression:?} is for threads only"),
        }
    }

    /// A monotonic function of two indices, taken to be the same in every lane. It is, if it is in
    /// the first and the last; otherwise the gang starts again.
    fn uniform(
        &mut self,
        operands: [&Lanes; 2],
        function: impl Fn(&mut FunctionBuilder, ir::Value, ir::Value) -> ir::Value,
    ) -> ir::Value {
        let mut at = |lane| {
            let [a, b] = operands.map(|operand| operand.lane(self.b, lane));
            function(self.b, a, b)
        };
        let first = at(0);
        if let Some(retry) =
            self.retry.filter(|_| !matches!(operands, [Lanes::Same(_), Lanes::Same(_)]))
        {
            let last = at(GANG - 1);
            let (holds, rest) =
                (self.b.ins().icmp(IntCC::Equal, first, last), self.b.create_block());
            self.b.ins().brif(holds, rest, &[], retry, &[]);
            self.b.switch_to_block(rest);
        }
        first
    }

    fn same(&mut self, index: Value) -> ir::Value {
        let index = self.get(index);
        self.uniform([&index, &index], |_, index, _| index)
    }

    fn index_op(&mut self, op: IndexOp, a: &Lanes, b: &Lanes) -> Lanes {
        let not_negative = |b: &mut FunctionBuilder, x| {
            let zero = b.ins().iconst(types::I64, 0);
            b.ins().smax(x, zero)
        };
        let less = |b: &mut FunctionBuilder, x, y| b.ins().icmp(IntCC::SignedLessThan, x, y);
        match op {
            IndexOp::Add | IndexOp::Subtract | IndexOp::Multiply => self.linear(op, a, b),
            IndexOp::Less => Lanes::Same(self.uniform([a, b], less)),
            IndexOp::Within => {
                let before = Lanes::Same(self.b.ins().iconst(types::I64, -1));
                let [above, below] = [[&before, a], [a, b]].map(|pair| self.uniform(pair, less));
                Lanes::Same(self.b.ins().band(above, below))
            }
            IndexOp::Divide | IndexOp::DivideByReciprocal => {
                Lanes::Same(self.uniform([a, b], |b, x, by| {
                    let x = not_negative(b, x);
                    if op == IndexOp::Divide { b.ins().udiv(x, by) } else { b.ins().umulhi(x, by) }
                }))
            }
            IndexOp::Min => {
                let [x, y] = [a, b].map(|index| self.uniform([index, index], |_, index, _| index));
                Lanes::Same(self.b.ins().smin(x, y))
            }
            IndexOp::And | IndexOp::Clamp => unreachable!("{op:?} is for threads only"),
            IndexOp::Wrap => {
                let (below, zero, extent) =
                    (self.uniform([a, b], less), self.index(0), b.lane(self.b, 0));
                let excess = self.b.ins().select(below, zero, extent);
                self.linear(IndexOp::Subtract, a, &Lanes::Same(excess))
            }
        }
    }

    fn linear(&mut self, op: IndexOp, a: &Lanes, b: &Lanes) -> Lanes {
        let apply = |b: &mut FunctionBuilder, x, y| match op {
            IndexOp::Add => b.ins().iadd(x, y),
            IndexOp::Subtract => b.ins().isub(x, y),
            _ => b.ins().imul(x, y),
        };
        let [x, y] = [a, b].map(|index| index.lane(self.b, 0));
        let first = apply(self.b, x, y);
        let step = match (op, a, b) {
            (_, Lanes::Same(_), Lanes::Same(_)) => return Lanes::Same(first),
            (IndexOp::Add | IndexOp::Subtract, Lanes::Stepped { step, .. }, Lanes::Same(_))
            | (IndexOp::Add, Lanes::Same(_), Lanes::Stepped { step, .. }) => *step,
            _ => {
                let [x, y] = [a, b].map(|index| index.lane(self.b, 1));
                let second = apply(self.b, x, y);
                Some(self.b.ins().isub(second, first))
            }
        };
        Lanes::Stepped { first, step }
    }

    /// One item can hold a loop of any length, so loops look whether they are to stop.
    fn leave_if_stopped(&mut self) {
        let (is_set, rest) =
            (self.b.ins().load(types::I8, flags(), self.stop, 0), self.b.create_block());
        self.b.ins().brif(is_set, self.exit, &[], rest, &[]);
        self.b.switch_to_block(rest);
    }

    /// A plain counted loop.
    fn count(
        &mut self,
        start: ir::Value,
        end: ir::Value,
        step: usize,
        body: impl FnOnce(&mut Self, ir::Value),
    ) {
        let [inside, after] = [(); 2].map(|()| self.b.create_block());
        let counter = self.b.append_block_param(inside, types::I64);
        let test = |b: &mut FunctionBuilder, next: ir::Value| {
            let more = b.ins().icmp(IntCC::SignedLessThan, next, end);
            b.ins().brif(more, inside, &[next.into()], after, &[]);
        };
        test(self.b, start);
        self.b.switch_to_block(inside);
        body(self, counter);
        let step = self.index(step);
        let next = self.b.ins().iadd(counter, step);
        test(self.b, next);
        self.b.switch_to_block(after);
    }

    /// Renders `body` for a whole gang and for one lane. It is told the lanes' numbers.
    fn gangs(
        &mut self,
        counter: Value,
        start: ir::Value,
        end: ir::Value,
        body: impl Fn(&mut Self, &Lanes),
    ) {
        self.count(start, end, GANG, |this, first| {
            let [together, one_by_one, done] = [(); 3].map(|()| this.b.create_block());
            let (left, zero, gang) =
                (this.b.ins().isub(end, first), this.index(0), this.index(GANG));
            let is_short = this.b.ins().icmp(IntCC::SignedLessThan, left, gang);
            this.b.ins().brif(is_short, one_by_one, &[], together, &[]);

            this.b.switch_to_block(together);
            this.retry = Some(one_by_one);
            this.set(counter, Lanes::Stepped { first, step: None });
            body(this, &Lanes::Stepped { first: zero, step: None });
            this.retry = None;
            this.b.ins().jump(done, &[]);

            this.b.switch_to_block(one_by_one);
            let lanes = this.b.ins().smin(left, gang);
            this.count(zero, lanes, 1, |this, lane| {
                let position = this.b.ins().iadd(first, lane);
                this.set(counter, Lanes::Same(position));
                body(this, &Lanes::Same(lane));
            });
            this.b.ins().jump(done, &[]);
            this.b.switch_to_block(done);
        });
    }

    /// The registers of a carry: vectors in a gang, else one scalar.
    fn registers(&mut self, value: Value) -> Vectors {
        let (lanes, dtype) = (self.get(value), self.dtype(value));
        if self.retry.is_some() {
            lanes.vectors(self.b, dtype, 1)
        } else {
            smallvec![lanes.lane(self.b, 0)]
        }
    }

    fn restore(&mut self, value: Value, variables: &[Variable]) {
        let registers: Vectors =
            variables.iter().map(|&variable| self.b.use_var(variable)).collect();
        let in_gang = self.retry.is_some();
        self.set(
            value,
            if in_gang { Lanes::Vectors(registers) } else { Lanes::Same(registers[0]) },
        );
    }

    fn serial(&mut self, Loop { range, carries, body, .. }: &Loop) {
        let mut variables: Vec<Vec<Variable>> = Vec::new();
        for carry in carries {
            let initial = self.registers(carry.initial);
            let declare = |register| {
                let variable = self.b.declare_var(self.b.func.dfg.value_type(register));
                self.b.def_var(variable, register);
                variable
            };
            variables.push(initial.into_iter().map(declare).collect());
        }
        let (start, end) = (self.same(range.start), self.same(range.end));
        self.count(start, end, 1, |this, counter| {
            this.leave_if_stopped();
            this.set(range.counter, Lanes::Same(counter));
            carries
                .iter()
                .zip(&variables)
                .for_each(|(carry, held)| this.restore(carry.current, held));
            this.block(body);
            for (carry, held) in carries.iter().zip(&variables) {
                for (&variable, register) in held.iter().zip(this.registers(carry.next)) {
                    this.b.def_var(variable, register);
                }
            }
        });
        carries.iter().zip(&variables).for_each(|(carry, held)| self.restore(carry.result, held));
    }

    /// Each lane's carries live on the stack, where both forms of the gang reach them.
    fn spread(&mut self, repeated: &Loop) {
        let Loop { range, carries, body, .. } = repeated;
        let places: Vec<_> = carries.iter().map(|_| scalar::scratch(self.b)).collect();
        let read = |this: &mut Self, at: usize, lanes: &Lanes, into: Value| {
            let held = vector::load(this.b, this.dtype(into), places[at], lanes, None);
            this.set(into, held);
        };
        let write = |this: &mut Self, at: usize, lanes: &Lanes, from: Value| {
            vector::store(this.b, this.dtype(from), places[at], lanes, &this.get(from));
        };
        let each = || carries.iter().enumerate();

        let all = Lanes::Stepped { first: self.index(0), step: None };
        each().for_each(|(at, carry)| write(self, at, &all, carry.initial));
        let (start, end) = (self.same(range.start), self.same(range.end));
        self.gangs(range.counter, start, end, |this, lanes| {
            this.leave_if_stopped();
            each().for_each(|(at, carry)| read(this, at, lanes, carry.current));
            this.block(body);
            each().for_each(|(at, carry)| write(this, at, lanes, carry.next));
        });

        let merges = || each().filter_map(|(at, carry)| Some((at, carry.merge?)));
        for apart in (0..GANG.ilog2()).rev().map(|bit| 1 << bit) {
            for lane in 0..apart {
                let [lower, upper] = [lane, lane + apart].map(|lane| Lanes::Same(self.index(lane)));
                merges().for_each(|(at, merge)| read(self, at, &lower, merge.lower));
                merges().for_each(|(at, merge)| read(self, at, &upper, merge.upper));
                self.block(&repeated.merge);
                merges().for_each(|(at, merge)| write(self, at, &lower, merge.merged));
            }
        }
        let first = Lanes::Same(self.index(0));
        each().for_each(|(at, carry)| read(self, at, &first, carry.result));
    }
}
