//! Replays lists of launches as CUDA graphs.
//!
//! On an H100 a launch takes the host 3 µs, and a whole graph 1.3. Building a graph takes 6 µs a
//! node, and changing a node's arguments 0.35. Each is done once it would have paid for itself.

use std::hash::BuildHasher;
use std::num::NonZeroUsize;
use std::ptr;

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUgraphDependencyType::*};
use lru::LruCache;
use rustc_hash::FxBuildHasher;

use super::Stream;
use super::list::{Launch, List, Step};

const CACHED_LISTS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// A list is launched plainly this many times.
const PLAIN_RUNS: usize = 2;

/// A loop's buffers take turns, so its arguments come round again. Each set can have its own graph,
/// for every so many runs that had to patch one.
const MOST_GRAPHS: usize = 6;
const PATCHES_PER_GRAPH: usize = 12;

pub struct Graphs {
    stream: Stream,
    /// Whether a kernel can be started while the last is ending, since it waits by itself.
    overlaps: bool,
    known: LruCache<Vec<Step>, History, FxBuildHasher>,
}

#[derive(Default)]
struct History {
    /// The most recently used is last.
    graphs: Vec<Graph>,
    /// Runs that found no graph with their arguments, since one was last built.
    misses: usize,
    /// The hashes of the latest of those arguments.
    missed: [u64; MOST_GRAPHS],
}

impl Graphs {
    pub fn new(stream: Stream, overlaps: bool) -> Graphs {
        Graphs { stream, overlaps, known: LruCache::with_hasher(CACHED_LISTS, FxBuildHasher) }
    }

    pub fn clear(&mut self) {
        self.known.clear();
    }

    /// Launches the list as a graph, or else none of it. The stream's context must be current.
    pub fn replay(&mut self, list: &List) -> bool {
        if list.steps.len() < 2 {
            return false;
        }
        let history = self.known.get_or_insert_mut_ref(&list.steps, History::default);
        let Some(graph) = history.take(list, || Graph::new(self.stream, list, self.overlaps))
        else {
            return false;
        };
        // SAFETY: the graph now holds the list's own functions and arguments.
        let launched = unsafe { sys::cuGraphLaunch(graph.instance, self.stream.stream) }.result();
        launched.map(|()| history.graphs.push(graph)).is_ok()
    }
}

impl History {
    /// A graph with the list's arguments.
    fn take(
        &mut self,
        list: &List,
        build: impl Fn() -> Result<Graph, DriverError>,
    ) -> Option<Graph> {
        if let Some(at) = self.graphs.iter().position(|graph| graph.words == list.words) {
            return Some(self.graphs.remove(at));
        }
        let hash = FxBuildHasher.hash_one(&list.words);
        let recurs = self.missed.contains(&hash);
        self.missed.rotate_right(1);
        self.missed[0] = hash;
        self.misses += 1;
        let is_due = match self.graphs.len() {
            0 => self.misses > PLAIN_RUNS,
            count => count < MOST_GRAPHS && recurs && self.misses > PATCHES_PER_GRAPH,
        };
        if is_due {
            self.misses = 0;
            return build().ok();
        }
        let mut stalest = (!self.graphs.is_empty()).then(|| self.graphs.remove(0))?;
        stalest.patch(list).ok().map(|()| stalest)
    }
}

struct Graph {
    /// It owns the nodes, by which those of the instance are named.
    template: sys::CUgraph,
    instance: sys::CUgraphExec,
    nodes: Vec<sys::CUgraphNode>,
    /// As in a [`List`].
    words: Vec<u64>,
    stream: Stream,
}

// SAFETY: a graph can be used from any thread, by one at a time.
unsafe impl Send for Graph {}

fn with_parameters(
    launch: Launch,
    call: impl FnOnce(&sys::CUDA_KERNEL_NODE_PARAMS) -> sys::CUresult,
) -> Result<(), DriverError> {
    let mut pointers = launch.pointers();
    let parameters = sys::CUDA_KERNEL_NODE_PARAMS {
        func: launch.step.function as _,
        gridDimX: launch.groups(),
        gridDimY: 1,
        gridDimZ: 1,
        blockDimX: launch.step.group_size,
        blockDimY: 1,
        blockDimZ: 1,
        sharedMemBytes: 0,
        kernelParams: pointers.as_mut_ptr(),
        extra: ptr::null_mut(),
        kern: ptr::null_mut(),
        ctx: ptr::null_mut(),
    };
    call(&parameters).result()
}

impl Graph {
    fn new(stream: Stream, list: &List, overlaps: bool) -> Result<Graph, DriverError> {
        /// `CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC`, as its source.
        const OVERLAP: sys::CUgraphEdgeData = sys::CUgraphEdgeData {
            from_port: 1,
            to_port: 0,
            type_: CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC as u8,
            reserved: [0; 5],
        };

        let (template, instance, words) = (ptr::null_mut(), ptr::null_mut(), list.words.clone());
        let mut graph = Graph { template, instance, nodes: Vec::new(), words, stream };
        // SAFETY: the nodes are this graph's, and each launch has the arguments that its function
        // declares, which the driver copies.
        unsafe {
            sys::cuGraphCreate(&mut graph.template, 0).result()?;
            for launch in list.launches() {
                let before: Vec<_> = launch.follows().map(|at| graph.nodes[at]).collect();
                let (plain, early) = before.split_at(if overlaps { 0 } else { before.len() });
                let (mut node, template) = (ptr::null_mut(), graph.template);
                let first = plain.first().map_or(ptr::null(), |_| plain.as_ptr());
                with_parameters(launch, |parameters| {
                    sys::cuGraphAddKernelNode_v2(
                        &mut node,
                        template,
                        first,
                        plain.len(),
                        parameters,
                    )
                })?;
                for from in early {
                    sys::cuGraphAddDependencies_v2(template, from, &node, &OVERLAP, 1).result()?;
                }
                graph.nodes.push(node);
            }
            sys::cuGraphInstantiateWithFlags(&mut graph.instance, graph.template, 0).result()?;
        }
        Ok(graph)
    }

    /// Launches that are already queued keep their arguments.
    fn patch(&mut self, list: &List) -> Result<(), DriverError> {
        let pairs = list.launches().zip(list.launches_with(&self.words)).zip(&self.nodes);
        for ((new, _), &node) in pairs.filter(|((new, old), _)| new.words != old.words) {
            // SAFETY: as in `new`.
            with_parameters(new, |parameters| unsafe {
                sys::cuGraphExecKernelNodeSetParams_v2(self.instance, node, parameters)
            })?;
        }
        self.words.clone_from(&list.words);
        Ok(())
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: each is ours or null, and destroyed once. The driver lets launches end first.
        let _ = self.stream.run(|_| unsafe {
            if !self.instance.is_null() {
                sys::cuGraphExecDestroy(self.instance).result()?;
            }
            sys::cuGraphDestroy(self.template).result()
        });
    }
}
