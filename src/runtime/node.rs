//! The graph. Strong references point only from a node to its inputs and to its buffer, so a cycle
//! cannot form, and a buffer goes with the last value that needs it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::error::{Result, fail};
use crate::memory::{Buffer, Label};
use crate::op::{DType, Layout, Operation, Shape, View, shape};

/// An array's value. It never changes, but it goes from pending to stored.
pub struct Node {
    pub dtype: DType,
    pub shape: Shape,
    /// The line of the script that made it, or 0.
    pub line: u32,
    /// Rises in the order in which nodes are made.
    pub serial: u64,
    pub handles: AtomicUsize,
    /// How many of those the host keeps.
    pub kept: AtomicUsize,
    /// The elements in all live views of it.
    pub viewed: AtomicUsize,
    /// How many plans computed it without storing it.
    pub recomputed: AtomicU8,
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

pub struct State {
    pub content: Content,
    /// Nodes that outlived a flush with this one as an input. Some may be stored or gone by now.
    readers: Vec<Weak<Node>>,
    /// While this is a live view, the node whose `viewed` counts it.
    viewing: Option<Arc<Node>>,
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

pub type Inputs = SmallVec<[Input; 2]>;

#[derive(Clone)]
pub enum Input {
    Node(Arc<Node>),
    Scalar(DType, u64),
}

impl Input {
    fn node(&self) -> Option<&Arc<Node>> {
        match self {
            Input::Node(node) => Some(node),
            Input::Scalar(..) => None,
        }
    }
}

impl Node {
    /// A node with one handle.
    pub fn new(dtype: DType, shape: Shape, line: u32, content: Content) -> Arc<Node> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let viewing = match &content {
            Content::Pending(Operation::View(_), inputs) => inputs[0].node().map(|n| n.views().0),
            _ => None,
        };
        if let Some(base) = &viewing {
            base.viewed.fetch_add(shape::size(&shape), Relaxed);
        }
        Arc::new(Node {
            dtype,
            shape,
            line,
            serial: MADE.fetch_add(1, Relaxed),
            handles: AtomicUsize::new(1),
            kept: AtomicUsize::new(0),
            viewed: AtomicUsize::new(0),
            fate: OnceLock::new(),
            recomputed: AtomicU8::new(0),
            state: Mutex::new(State { content, readers: Vec::new(), viewing, viewed_once: None }),
        })
    }

    pub fn size(&self) -> usize {
        shape::size(&self.shape)
    }

    pub fn bytes(&self) -> usize {
        self.size() * self.dtype.size()
    }

    pub fn label(&self) -> Label {
        Label { dtype: self.dtype, shape: self.shape.clone(), line: self.line }
    }

    /// Fails if this has been emptied.
    pub fn check(&self) -> Result<()> {
        match self.fate.get() {
            None => Ok(()),
            Some(Fate::Freed { line }) => fail!(Gone, "this array was freed on line {line}"),
            Some(Fate::SessionEnded) => {
                fail!(
                    Gone,
                    "this array's session has ended, and `Array::keep` was not called on it"
                )
            }
            Some(Fate::BorrowEnded) => {
                fail!(
                    Gone,
                    "this array needs a borrowed buffer, which could not be copied when the borrow ended"
                )
            }
        }
    }

    pub fn is_live(&self) -> bool {
        self.handles.load(Relaxed) > 0
    }

    /// Whether a handle holds it, or views of it that are as large together.
    pub fn is_named(&self) -> bool {
        self.is_live() || self.viewed.load(Relaxed) >= self.size()
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.state.lock().content, Content::Pending(..))
    }

    pub fn buffer(&self) -> Option<Arc<Buffer>> {
        match &self.state.lock().content {
            Content::Stored(buffer) => Some(buffer.clone()),
            _ => None,
        }
    }

    /// Whether this is stored, in a buffer that nothing but this node can see.
    pub fn is_writable(&self) -> bool {
        matches!(&self.state.lock().content, Content::Stored(buffer) if buffer.is_writable())
    }

    pub fn as_view(&self) -> Option<(View, Arc<Node>)> {
        match &self.state.lock().content {
            Content::Pending(Operation::View(view), of) => {
                Some((view.clone(), of[0].node()?.clone()))
            }
            _ => None,
        }
    }

    /// What this is, or was, a view of.
    pub fn origin(&self) -> Option<(View, Weak<Node>)> {
        let current = self.as_view().map(|(view, input)| (view, Arc::downgrade(&input)));
        current.or_else(|| self.state.lock().viewed_once.clone())
    }

    /// The node behind any views, and those views with their shapes, outermost first.
    pub fn views(self: &Arc<Self>) -> (Arc<Node>, SmallVec<[(View, Shape); 2]>) {
        let (mut base, mut views) = (self.clone(), SmallVec::new());
        while let Some((view, input)) = base.as_view() {
            views.push((view, base.shape.clone()));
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
        let origin = self.origin();
        let mut state = self.state.lock();
        state.viewed_once = origin;
        let recipe = std::mem::replace(&mut state.content, Content::Stored(buffer));
        drop((state, recipe));
    }

    /// Lets go of the buffer or the inputs, whatever handles remain.
    pub fn empty(&self, fate: Fate) {
        self.fate.get_or_init(|| fate);
        self.stop_viewing();
        let content = std::mem::replace(&mut self.state.lock().content, Content::Empty);
        drop(content);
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
    pub fn stop_viewing(&self) -> Option<Arc<Node>> {
        let base = self.state.lock().viewing.take()?;
        base.viewed.fetch_sub(self.size(), Relaxed);
        Some(base)
    }

    /// Lists a pending node among the readers of its inputs.
    pub fn list(self: &Arc<Self>) {
        if let Content::Pending(_, inputs) = &self.state.lock().content {
            for input in inputs.iter().filter_map(Input::node) {
                push_weak(&mut input.state.lock().readers, self);
            }
        }
    }

    /// The live, listed values whose recipes read this node.
    pub fn live_readers(self: &Arc<Self>) -> Vec<Arc<Node>> {
        let (mut found, mut open, mut seen) =
            (Vec::new(), vec![self.clone()], FxHashSet::default());
        while let Some(node) = open.pop() {
            // No node is locked while one of its inputs is.
            let mut readers = std::mem::take(&mut node.state.lock().readers);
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
            node.state.lock().readers = readers;
        }
        found
    }

    fn take_inputs(&mut self) -> Inputs {
        match &mut self.state.get_mut().content {
            Content::Pending(_, inputs) => std::mem::take(inputs),
            _ => Inputs::new(),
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
        let mut open = self.take_inputs();
        while let Some(input) = open.pop() {
            if let Input::Node(input) = input
                && let Some(mut last) = Arc::into_inner(input)
            {
                open.extend(last.take_inputs());
            }
        }
    }
}
