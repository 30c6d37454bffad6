//! Small reads. A kernel, the *courier*, writes the bytes to pinned memory, which the host watches.
//! It goes into a graph like any other kernel, and is faster than the driver's own copy.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cudarc::driver::sys;

use super::compile::Nvrtc;
use super::memory::Pages;
use super::module::Module;
use super::queue::Queue;
use crate::backend::exit;
use crate::backend::gpu::{Argument, Compiler, Function, MAILBOX_BYTES, Mailbox, Span};
use crate::error::{Result, fail};

/// Each word carries four bytes and a mark that they have come, so no fence is needed.
const COURIER: &str = "
KERNEL(128) run(GLOBAL volatile u64* words, GLOBAL const u8* from, u64 offset, u64 bytes) {
    const u32 first = 4 * (GROUP_ID * 128 + LOCAL_ID);
    u64 word = 1ull << 32;
    for (u32 at = 0; at < 4; at++) {
        if (first + at < bytes) word |= (u64)from[offset + first + at] << 8 * at;
    }
    if (first < bytes) words[first / 4] = word;
}";
const GROUP_SIZE: usize = 128;
const WORDS: usize = MAILBOX_BYTES / 4;

/// After this the host waits for the whole stream, which is also how it learns of an error.
const PATIENCE: Duration = Duration::from_millis(1);

/// Its machine code, which is loaded for the first mailbox.
pub struct Courier {
    image: Vec<u8>,
    module: OnceLock<Result<Arc<Module>>>,
}

impl Courier {
    pub fn compile(compiler: &Nvrtc) -> Result<Courier> {
        Ok(Courier { image: compiler.build(COURIER)?.0, module: OnceLock::new() })
    }

    pub fn mailbox(&self, queue: &Arc<Queue>) -> Result<Box<dyn Mailbox>> {
        // SAFETY: the image was compiled from this source.
        let load = || unsafe { Module::load(queue, COURIER, &self.image) }.map(Arc::new);
        let courier = self.module.get_or_init(load).clone()?;
        let (pages, mut address) = (Pages::new(queue, WORDS * size_of::<u64>())?, 0);
        // SAFETY: the pages hold this many words, and are mapped.
        queue.stream.run(|_| unsafe {
            pages.start.cast::<u64>().write_bytes(0, WORDS);
            sys::cuMemHostGetDevicePointer_v2(&mut address, pages.start.cast(), 0).result()
        })?;
        Ok(Box::new(Watched { pages, address, courier, bytes: Vec::new() }))
    }
}

struct Watched {
    /// All zeros, between a collection and the next order.
    pages: Pages,
    /// Theirs, to a kernel.
    address: u64,
    courier: Arc<Module>,
    bytes: Vec<MaybeUninit<u8>>,
}

impl Mailbox for Watched {
    fn order(&mut self, from: Span) -> Result<()> {
        assert!(from.bytes <= MAILBOX_BYTES, "an order fits its mailbox");
        self.bytes.resize(from.bytes, MaybeUninit::uninit());
        let words = [self.address, from.handle, from.offset as u64, from.bytes as u64];
        let groups = from.bytes.div_ceil(4 * GROUP_SIZE).max(1);
        self.courier.launch(groups, GROUP_SIZE, &words.map(|bits| Argument { bits, size: 8 }))
    }

    fn collect(&mut self) -> Result<&[MaybeUninit<u8>]> {
        // The driver unmaps the pages as the process exits.
        let _inside = exit::enter();
        self.pages.queue.submit()?;
        // SAFETY: the pages hold this many words, and the device writes each one whole.
        let words = unsafe { &*self.pages.start.cast::<[AtomicU64; WORDS]>() };
        let start = Instant::now();
        for (word, bytes) in words.iter().zip(self.bytes.chunks_mut(4)) {
            while word.load(Acquire) == 0 && start.elapsed() < PATIENCE {
                std::hint::spin_loop();
            }
            if word.load(Acquire) == 0 {
                self.pages.queue.wait()?;
            }
            match word.load(Acquire) {
                0 => fail!(Device, "CUDA did not deliver a value"),
                packed => _ = bytes.write_copy_of_slice(&packed.to_le_bytes()[..bytes.len()]),
            }
            word.store(0, Release);
        }
        Ok(&self.bytes)
    }
}
