//! What one session has of its own: a current device, a runtime on each device that it has used,
//! counters, and a random stream.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Journal, Runtime};
use crate::backend::Device;
use crate::error::Result;

pub struct Workspace {
    pub journal: Arc<Journal>,
    runtimes: Mutex<Vec<Arc<Runtime>>>,
    current: Mutex<Arc<Runtime>>,
    /// The seed, and how many numbers have been drawn.
    stream: Mutex<[u64; 2]>,
}

impl Workspace {
    pub fn new(device: &str) -> Result<Workspace> {
        let journal = Arc::<Journal>::default();
        let runtime = Runtime::new(Device::open(device)?, journal.clone());
        Ok(Workspace {
            journal,
            runtimes: Mutex::new(vec![runtime.clone()]),
            current: Mutex::new(runtime),
            stream: Mutex::new([fastrand::u64(..), 0]),
        })
    }

    /// Where new arrays go.
    pub fn current(&self) -> Arc<Runtime> {
        self.current.lock().clone()
    }

    pub fn set_current(&self, device: &str) -> Result<()> {
        *self.current.lock() = self.runtime(device)?;
        Ok(())
    }

    pub fn runtime(&self, device: &str) -> Result<Arc<Runtime>> {
        let (device, mut runtimes) = (Device::open(device)?, self.runtimes.lock());
        if let Some(known) = runtimes.iter().find(|known| Arc::ptr_eq(&known.device, &device)) {
            return Ok(known.clone());
        }
        let runtime = Runtime::new(device, self.journal.clone());
        runtimes.push(runtime.clone());
        Ok(runtime)
    }

    pub fn runtimes(&self) -> Vec<Arc<Runtime>> {
        self.runtimes.lock().clone()
    }

    pub fn seed(&self, seed: u64) {
        *self.stream.lock() = [seed, 0];
    }

    /// Takes the next `count` numbers of the random stream: gives the seed, and the first's place.
    pub fn draw(&self, count: usize) -> [u64; 2] {
        let mut stream = self.stream.lock();
        let drawn = *stream;
        stream[1] = drawn[1].wrapping_add(count as u64);
        drawn
    }
}
