//! Finds devices by name, and opens each once for the whole process, with its compiled kernels.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lru::LruCache;
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::threads::parallel;
use super::{Backend, Origin, Program, cpu, cuda, exit, opencl};
use crate::error::{Error, Result, fail};
use crate::kernel::Kernel;

const CACHED_KERNELS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// A device that can be used, or a back end that has none. [`devices`] has an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// `cpu`, `cuda:0` or `opencl:1`; for a back end with no device, just its name.
    pub name: String,
    /// The maker's name for the device, or why the back end has none.
    pub description: String,
    /// Whether the name can be used.
    pub available: bool,
    /// Whether it is a GPU, as an OpenCL device need not be.
    pub is_gpu: bool,
}

/// One device of a back end, before it is opened.
pub struct Found {
    pub description: String,
    pub is_gpu: bool,
}

struct Family {
    name: &'static str,
    find: fn() -> Result<Vec<Found>>,
    open: fn(usize) -> Result<Box<dyn Backend>>,
}

/// In order of preference.
const FAMILIES: [Family; 3] = [
    Family { name: cuda::NAME, find: cuda::find, open: cuda::open },
    Family { name: opencl::NAME, find: opencl::find, open: opencl::open },
    Family { name: CPU, find: cpu::find, open: cpu::open },
];

const CPU: &str = "cpu";

impl Family {
    fn device_name(&self, number: usize) -> String {
        if self.name == CPU { CPU.into() } else { format!("{}:{number}", self.name) }
    }
}

/// Lists the devices of this machine, and says why any back end has none.
///
/// ```
/// assert!(arrhai::devices().iter().any(|device| device.name == "cpu" && device.available));
/// ```
pub fn devices() -> Vec<DeviceInfo> {
    let _inside = exit::enter();
    let mut all = Vec::new();
    for family in &FAMILIES {
        match (family.find)() {
            Ok(found) => all.extend(found.into_iter().enumerate().map(|(number, found)| {
                let name = family.device_name(number);
                DeviceInfo {
                    name,
                    description: found.description,
                    available: true,
                    is_gpu: found.is_gpu,
                }
            })),
            Err(cause) => {
                let description = cause.to_string();
                all.push(DeviceInfo {
                    name: family.name.into(),
                    description,
                    available: false,
                    is_gpu: false,
                });
            }
        }
    }
    all
}

pub struct Device {
    pub name: String,
    pub backend: Box<dyn Backend>,
    programs: Mutex<LruCache<Kernel, Arc<Compilation>, FxBuildHasher>>,
}

/// Locked while its kernel compiles, so that other threads wait and do not compile it too.
type Compilation = Mutex<Option<Arc<dyn Program>>>;

impl Device {
    /// Takes `auto`, `cpu`, `cuda[:N]` or `opencl[:N]`. Devices stay open until the process ends:
    /// drivers are slow to start, and some crash if they are released while it exits.
    pub fn open(name: &str) -> Result<Arc<Device>> {
        static OPEN: Mutex<Vec<Arc<Device>>> = Mutex::new(Vec::new());

        let _inside = exit::enter();
        let mut open = OPEN.lock();
        let (family, number) = if name == "auto" { best() } else { parse(name)? };
        let name = family.device_name(number);
        if let Some(device) = open.iter().find(|device| device.name == name) {
            return Ok(device.clone());
        }
        let missing = |cause| Error::Device(format!("the device {name} is not available: {cause}"));
        let count = (family.find)().map_err(|cause| missing(cause.to_string()))?.len();
        if number >= count {
            return Err(missing(format!("the last one is {}", family.device_name(count - 1))));
        }
        let backend = (family.open)(number).map_err(|cause| missing(cause.to_string()))?;
        let device = Device::new(name, backend);
        open.push(device.clone());
        Ok(device)
    }

    /// A device on a host's own context. It closes when the last array or session on it goes.
    pub fn hosted(
        family: &str,
        attach: impl FnOnce() -> Result<Box<dyn Backend>>,
    ) -> Result<Arc<Device>> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);

        let _inside = exit::enter();
        let backend = attach()?;
        Ok(Device::new(format!("{family}:host{}", COUNT.fetch_add(1, Ordering::Relaxed)), backend))
    }

    fn new(name: String, backend: Box<dyn Backend>) -> Arc<Device> {
        let programs = Mutex::new(LruCache::with_hasher(CACHED_KERNELS, FxBuildHasher));
        Arc::new(Device { name, backend, programs })
    }

    /// A kernel's program, and its origin if it was not in memory.
    pub fn program(&self, kernel: &Kernel) -> Result<(Arc<dyn Program>, Option<Origin>)> {
        let compilation = self.compilation(kernel);
        let known = &mut *compilation.lock();
        if let Some(program) = known {
            return Ok((program.clone(), None));
        }
        let (program, origin) = self.backend.compile(kernel)?;
        Ok((known.insert(program.into()).clone(), Some(origin)))
    }

    /// Calls `compile` on several threads, with each distinct kernel that is not in memory. It does
    /// nothing if there is only one.
    pub fn in_parallel<'a>(
        &self,
        kernels: impl Iterator<Item = &'a Kernel>,
        compile: impl Fn(&Kernel) + Sync,
    ) {
        let is_missing = |kernel: &&Kernel| {
            self.compilation(kernel).try_lock().is_none_or(|known| known.is_none())
        };
        let missing: FxHashSet<_> = kernels.filter(is_missing).collect();
        if missing.len() > 1 {
            let each = Vec::from_iter(missing).into_par_iter().with_max_len(1);
            let _ = parallel(|| each.for_each(&compile));
        }
    }

    fn compilation(&self, kernel: &Kernel) -> Arc<Compilation> {
        self.programs.lock().get_or_insert_ref(kernel, Arc::default).clone()
    }
}

/// The first GPU, or else the CPU.
fn best() -> (&'static Family, usize) {
    let first_gpu = |family: &'static Family| {
        Some((family, (family.find)().ok()?.iter().position(|found| found.is_gpu)?))
    };
    FAMILIES.iter().find_map(first_gpu).unwrap_or((&FAMILIES[2], 0))
}

fn parse(name: &str) -> Result<(&'static Family, usize)> {
    let (family, number) = name.split_once(':').unwrap_or((name, "0"));
    match (FAMILIES.iter().find(|known| known.name == family), number.parse()) {
        (Some(family), Ok(number)) if family.name != CPU || name == CPU => Ok((family, number)),
        _ => fail!(Device, "unknown device \"{name}\": use auto, cpu, cuda[:N] or opencl[:N]"),
    }
}
