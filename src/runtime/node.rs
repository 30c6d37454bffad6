//! The graph. Strong references point only from a node to its inputs, its buffer and its runtime,
//! so a cycle cannot form, and a buffer goes with the last value that needs it.

use std::mem::{replace, take};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Runtime;
use crate::error::{Error, Result};
use crate::memory::{Buffer, Label};
use crate::op::{DType, Layout, Operation, Shape, View, shape};

/// An array's value. It never changes, but it goes from pending to stored.
pub struct Node {
    pub dtype: DType,
    pub shape: Shape,
    size: usize,
    pub runtime: Arc<Runtime>,

    /// The line of the script that made it, or 0.
    pub line: u32,
    /// Rises in the order in which its runtime has recorded operations.
    pub serial: u64,
    /// Tells its place in the last snapshot that held it.
    pub ticket: AtomicU64,
    pub handles: AtomicUsize,
    /// How many of those the host keeps.
    pub kept: AtomicUsize,
    /// The elements in all live views of it.
    pub viewed: AtomicUsize,
    /// How many plans computed it without storing it.
    pub recomputed: AtomicU8,
    /// What `state` says, for those who need no more.
    is_pending: AtomicBool,
    began_as_view: bool,
    pub state: Mutex<State>,
    /// Why it has been emptied.
    pub fate: OnceLock<Fate>,
}

#[derive(Clone, Copy)]
pub enum Fate {
    Freed { line: u32 },
    SessionEnded,
    BorrowEnded,
}

impl Fate {
    #[cold]
    fn error(self) -> Error {
        Error::Gone(match self {
            Fate::Freed { line } => format!("this array was freed on line {line}"),
            Fate::SessionEnded => {
                "this array's session has ended, and `Array::keep` was not called on it".into()
            }
            Fate::BorrowEnded => {
                "this array needs a borrowed buffer, which could not be copied when the borrow ended"
                    .into()
            }
        })
    }
}

pub struct State {
    pub content: Content,
    /// While this is a live view, the node whose `viewed` counts it.
    viewing: Option<Arc<Node>>,
    /// Most nodes are gone before they have any.
    ties: Option<Box<Ties>>,
}

#[derive(Default)]
struct Ties {
    /// Nodes that outlived a flush with this one as an input. Some may be stored or gone by now.
    readers: Vec<Weak<Node>>,
    /// What this was a view of, before it was stored.
    viewed_once: Option<(View, Weak<Node>)>,
}

pub enum Content {
    /// In row-major order. Nodes of other sessions, and exports, may share the buffer.
    Stored(Arc<Buffer>),
    Pending(Operation, Inputs),
    /// There are no elements, or the node has been emptied.
    Empty,
}

impl Content {
    pub fn is_tight(&self) -> bool {
        matches!(self, Content::Stored(buffer) if buffer.is_tight())
    }
}

#[derive(Clone)]
pub struct Inputs {
    pub list: [Option<Input>; 3],
    /// The dtype of all scalars among them.
    pub scalar_dtype: DType,
}

#[derive(Clone)]
pub enum Input {
    Node(Arc<Node>),
    Scalar(u64),
}

impl Inputs {
    pub fn new<const N: usize>(inputs: [Input; N], scalar_dtype: DType) -> Inputs {
        let mut inputs = inputs.into_iter();
        Inputs { list: std::array::from_fn(|_| inputs.next()), scalar_dtype }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Input> {
        self.list.iter().map_while(Option::as_ref)
    }

    /// The first input, if it is a node.
    pub fn first(&self) -> Option<&Arc<Node>> {
        self.list[0].as_ref()?.node()
    }
}

impl Input {
    pub fn node(&self) -> Option<&Arc<Node>> {
        match self {
            Input::Node(node) => Some(node),
            Input::Scalar(_) => None,
        }
    }
}

impl State {
    fn ties(&mut self) -> &mut Ties {
        self.ties.get_or_insert_default()
    }
}

impl Node {
    /// A node with one handle.
    #[inline(always)]
    pub fn new(
        runtime: &Arc<Runtime>,
        dtype: DType,
        shape: &[usize],
        serial: u64,
        content: Content,
    ) -> Arc<Node> {
        let size = shape::size(shape);
        let viewing = match &content {
            Content::Pending(Operation::View(_), inputs) => inputs.first().map(Node::base),
            _ => None,
        };
        if let Some(base) = &viewing {
            base.viewed.fetch_add(size, Relaxed);
        }
        Arc::new(Node {
            dtype,
            shape: shape::copy(shape),
            size,
            runtime: runtime.clone(),
            line: runtime.journal.line.load(Relaxed),
            serial,
            ticket: AtomicU64::new(0),
            handles: AtomicUsize::new(1),
            kept: AtomicUsize::new(0),
            viewed: AtomicUsize::new(0),
            fate: OnceLock::new(),
            recomputed: AtomicU8::new(0),
            is_pending: AtomicBool::new(matches!(content, Content::Pending(..))),
            began_as_view: viewing.is_some(),
            state: Mutex::new(State { content, viewing, ties: None }),
        })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn bytes(&self) -> usize {
        self.size() * self.dtype.size()
    }

    pub fn label(&self) -> Label {
        Label { dtype: self.dtype, shape: shape::copy(&self.shape), line: self.line }
    }

    /// Fails if this has been emptied.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.fate.get().map_or(Ok(()), |fate| Err(fate.error()))
    }

    pub fn is_live(&self) -> bool {
        self.handles.load(SeqCst) > 0
    }

    /// Whether a handle holds it, or views of it that are as large together.
    pub fn is_named(&self) -> bool {
        self.is_live() || self.viewed.load(Relaxed) >= self.size()
    }

    pub fn is_pending(&self) -> bool {
        self.is_pending.load(SeqCst)
    }

    pub fn buffer(&self) -> Option<Arc<Buffer>> {
        if self.is_pending() {
            return None;
        }
        match &self.state.lock().content {
            Content::Stored(buffer) => Some(buffer.clone()),
            _ => None,
        }
    }

    /// Whether this is stored, in a buffer that nothing but this node can see.
    pub fn is_writable(&self) -> bool {
        matches!(&self.state.lock().content, Content::Stored(buffer) if buffer.is_writable())
    }

    fn view_state(&self) -> Option<MutexGuard<'_, State>> {
        self.began_as_view.then(|| self.state.lock())
    }

    pub fn as_view(&self) -> Option<(View, Arc<Node>)> {
        match &self.view_state()?.content {
            Content::Pending(Operation::View(view), of) => {
                Some((view.clone(), of.first()?.clone()))
            }
            _ => None,
        }
    }

    /// What this is, or was, a view of.
    pub fn origin(&self) -> Option<(View, Weak<Node>)> {
        let current = self.as_view().map(|(view, input)| (view, Arc::downgrade(&input)));
        current.or_else(|| self.view_state()?.ties.as_ref()?.viewed_once.clone())
    }

    /// The node behind any views.
    pub fn base(self: &Arc<Self>) -> Arc<Node> {
        let mut base = self.clone();
        while let Some((_, input)) = base.as_view() {
            base = input;
        }
        base
    }

    /// The node behind any views, and those views with their shapes, outermost first.
    pub fn views(self: &Arc<Self>) -> (Arc<Node>, SmallVec<[(View, Shape); 2]>) {
        let (mut base, mut views) = (self.clone(), SmallVec::new());
        while let Some((view, input)) = base.as_view() {
            views.push((view, shape::copy(&base.shape)));
            base = input;
        }
        (base, views)
    }

    /// Where the elements are, if this is stored or a strided view of what is.
    pub fn location(self: &Arc<Self>) -> Option<(Arc<Buffer>, Layout)> {
        let (base, views) = self.views();
        let (buffer, dense) = (base.buffer()?, Layout::row_major(0, &base.shape));
        let layout =
            views.iter().rev().try_fold(dense, |seen, view| seen.through(&view.0, &view.1));
        Some((buffer, layout?))
    }

    /// Turns this into a stored value, which lets go of its inputs.
    pub fn store(&self, buffer: Arc<Buffer>) {
        if let Some(origin) = self.origin() {
            self.state.lock().ties().viewed_once = Some(origin);
        }
        self.finish(Content::Stored(buffer));
    }

    /// Lets go of the buffer or the inputs, whatever handles remain.
    pub fn empty(&self, fate: Fate) {
        self.fate.get_or_init(|| fate);
        self.stop_viewing();
        self.finish(Content::Empty);
    }

    fn finish(&self, content: Content) {
        let mut state = self.state.lock();
        let old = replace(&mut state.content, content);
        self.is_pending.store(false, SeqCst);
        drop((state, old));
    }

    /// Some nodes, and all that their pending work reads.
    pub fn recipes(roots: impl IntoIterator<Item = Arc<Node>>) -> Vec<Arc<Node>> {
        let (mut found, mut open, mut seen) =
            (Vec::new(), Vec::from_iter(roots), FxHashSet::default());
        while let Some(node) = open.pop() {
            if seen.insert(Arc::as_ptr(&node)) {
                if let Content::Pending(_, inputs) = &node.state.lock().content {
                    open.extend(inputs.iter().filter_map(Input::node).cloned());
                }
                found.push(node);
            }
        }
        found
    }

    /// Stops counting as a view, and returns the node that this viewed.
    #[inline]
    pub fn stop_viewing(&self) -> Option<Arc<Node>> {
        let base = self.view_state()?.viewing.take()?;
        base.viewed.fetch_sub(self.size(), Relaxed);
        Some(base)
    }

    /// Lists a pending node among the readers of its inputs.
    pub fn list(self: &Arc<Self>) {
        if let Content::Pending(_, inputs) = &self.state.lock().content {
            for input in inputs.iter().filter_map(Input::node) {
                push_weak(&mut input.state.lock().ties().readers, self);
            }
        }
    }

    /// The live, listed values whose recipes read this node.
    pub fn live_readers(self: &Arc<Self>) -> Vec<Arc<Node>> {
        let (mut found, mut open, mut seen) =
            (Vec::new(), vec![self.clone()], FxHashSet::default());
        while let Some(node) = open.pop() {
            // No node is locked while one of its inputs is.
            let taken = node.state.lock().ties.as_mut().map(|ties| take(&mut ties.readers));
            let Some(mut readers) = taken else { continue };
            readers.retain(|reader| {
                let Some(reader) = reader.upgrade().filter(|reader| reader.is_pending()) else {
                    return false;
                };
                if seen.insert(Arc::as_ptr(&reader)) {
                    found.extend(reader.is_live().then(|| reader.clone()));
                    open.push(reader);
                }
                true
            });
            node.state.lock().ties().readers = readers;
        }
        found
    }

    /// Moves the nodes among its inputs to `open`.
    fn shed_inputs(&mut self, open: &mut SmallVec<[Arc<Node>; 8]>) {
        if let Content::Pending(_, inputs) = &mut self.state.get_mut().content {
            for input in &mut inputs.list {
                if let Some(Input::Node(input)) = input.take() {
                    open.push(input);
                }
            }
        }
    }
}

/// Adds to a list of weak references, which stays in proportion to those still alive.
pub fn push_weak(list: &mut Vec<Weak<Node>>, node: &Arc<Node>) {
    if list.len() == list.capacity() {
        list.retain(|known| known.strong_count() > 0);
        list.reserve(list.len());
    }
    list.push(Arc::downgrade(node));
}

impl Drop for Node {
    /// Unwinds a chain of any length without recursion.
    fn drop(&mut self) {
        let mut open = SmallVec::new();
        self.shed_inputs(&mut open);
        while let Some(input) = open.pop() {
            if let Some(last) = &mut Arc::into_inner(input) {
                last.shed_inputs(&mut open);
            }
        }
    }
}
