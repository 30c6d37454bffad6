//! A host's own CUDA and OpenCL code, behind one trait so that each test is written once.

use std::ptr;
use std::time::{Duration, Instant};

use arrhai::interop::cudarc::driver::{result, sys};
use arrhai::interop::opencl3::memory::{self, Buffer, ClMem};
use arrhai::interop::opencl3::{command_queue as queues, context::context as contexts};
use arrhai::interop::{Api, Cuda, OpenCl, opencl3};
use arrhai::{Array, Workspace};

/// Calls a generic test with each device that has a driver.
macro_rules! on_each_driver {
    ($test:ident) => {
        for device in &*$crate::devices::DEVICES {
            match device.split(':').next() {
                Some("cuda") => $test::<arrhai::interop::Cuda>(device),
                Some("opencl") => $test::<arrhai::interop::OpenCl>(device),
                _ => {}
            }
        }
    };
}
pub(crate) use on_each_driver;

pub struct Driver<A: Api> {
    pub context: A::Context,
    pub queue: A::Queue,
}

impl<A: Api> Driver<A> {
    pub fn of(workspace: &Workspace) -> Driver<A> {
        Driver {
            context: workspace.context::<A>().unwrap(),
            queue: workspace.queue::<A>().unwrap(),
        }
    }
}

/// Gives how many references a driver counts to one buffer, apart from the watcher's own.
pub type Watch = Box<dyn Fn() -> u32>;

pub trait Calls:
    Api<Buffer: PartialEq + std::fmt::Debug, Queue: PartialEq + std::fmt::Debug> + Sized
{
    const NULL: Self::Buffer;

    /// A new context and queue on the same device.
    fn another(driver: &Driver<Self>) -> Driver<Self>;
    /// Releases those, which no one else may hold by then.
    fn close(driver: Driver<Self>);
    fn create(driver: &Driver<Self>, numbers: &[i32]) -> Self::Buffer;
    fn read(driver: &Driver<Self>, buffer: Self::Buffer, count: usize) -> Vec<i32>;
    fn write(driver: &Driver<Self>, buffer: Self::Buffer, numbers: &[i32]);
    fn release(driver: &Driver<Self>, buffer: Self::Buffer);
    fn watch(driver: &Driver<Self>, buffer: Self::Buffer) -> Watch;

    fn watch_array(array: &Array) -> Watch {
        let export = array.export::<Self>().unwrap();
        Self::watch(&Driver { context: export.context(), queue: export.queue() }, export.buffer())
    }
}

/// A driver may hold on to an object for a moment after its last command has ended.
#[track_caller]
pub fn settles_at(expected: u32, count: impl Fn() -> u32) {
    let start = Instant::now();
    while count() != expected && start.elapsed() < Duration::from_secs(5) {
        std::thread::yield_now();
    }
    assert_eq!(count(), expected);
}

impl Calls for OpenCl {
    const NULL: Self::Buffer = ptr::null_mut();

    fn another(driver: &Driver<Self>) -> Driver<Self> {
        let device = queues::get_command_queue_info(driver.queue, queues::CL_QUEUE_DEVICE)
            .unwrap()
            .to_ptr() as _;
        let context =
            contexts::create_context(&[device], ptr::null(), None, ptr::null_mut()).unwrap();
        Driver {
            context,
            queue: unsafe { queues::create_command_queue(context, device, 0) }.unwrap(),
        }
    }

    fn close(Driver { context, queue }: Driver<Self>) {
        settles_at(1, || {
            queues::get_command_queue_info(queue, queues::CL_QUEUE_REFERENCE_COUNT)
                .unwrap()
                .to_uint()
        });
        unsafe { queues::release_command_queue(queue) }.unwrap();
        settles_at(1, || {
            contexts::get_context_info(context, contexts::CL_CONTEXT_REFERENCE_COUNT)
                .unwrap()
                .to_uint()
        });
        drop(opencl3::context::Context::new(context, &[]));
    }

    fn create(driver: &Driver<Self>, numbers: &[i32]) -> Self::Buffer {
        let (from, bytes) = (numbers.as_ptr().cast_mut().cast(), size_of_val(numbers));
        unsafe { memory::create_buffer(driver.context, memory::CL_MEM_COPY_HOST_PTR, bytes, from) }
            .unwrap()
    }

    fn read(driver: &Driver<Self>, buffer: Self::Buffer, count: usize) -> Vec<i32> {
        let mut numbers = vec![0; count];
        let into = numbers.as_mut_ptr().cast();
        let event = unsafe {
            queues::enqueue_read_buffer(driver.queue, buffer, 1, 0, 4 * count, into, 0, ptr::null())
        };
        drop(opencl3::event::Event::new(event.unwrap()));
        numbers
    }

    fn write(driver: &Driver<Self>, buffer: Self::Buffer, numbers: &[i32]) {
        let (from, bytes) = (numbers.as_ptr().cast(), size_of_val(numbers));
        let event = unsafe {
            queues::enqueue_write_buffer(driver.queue, buffer, 1, 0, bytes, from, 0, ptr::null())
        };
        drop(opencl3::event::Event::new(event.unwrap()));
    }

    fn release(_: &Driver<Self>, buffer: Self::Buffer) {
        unsafe { memory::release_mem_object(buffer) }.unwrap();
    }

    fn watch(_: &Driver<Self>, buffer: Self::Buffer) -> Watch {
        unsafe { memory::retain_mem_object(buffer) }.unwrap();
        let held = Buffer::<u8>::new(buffer);
        Box::new(move || held.reference_count().unwrap() - 1)
    }
}

/// Makes a call with a context current, then puts back the one that was.
pub fn within<T>(context: sys::CUcontext, call: impl FnOnce() -> T) -> T {
    unsafe { sys::cuCtxPushCurrent_v2(context) }.result().unwrap();
    let outcome = call();
    unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) }.result().unwrap();
    outcome
}

impl Calls for Cuda {
    const NULL: Self::Buffer = 0;

    fn another(driver: &Driver<Self>) -> Driver<Self> {
        within(driver.context, || unsafe {
            let (mut device, mut context) = (0, ptr::null_mut());
            sys::cuCtxGetDevice(&mut device).result().unwrap();
            sys::cuCtxCreate_v4(&mut context, ptr::null_mut(), 0, device).result().unwrap();
            let queue = result::stream::create(result::stream::StreamKind::NonBlocking).unwrap();
            sys::cuCtxPopCurrent_v2(&mut context).result().unwrap();
            Driver { context, queue }
        })
    }

    fn close(Driver { context, queue }: Driver<Self>) {
        within(context, || unsafe { result::stream::destroy(queue) }.unwrap());
        unsafe { sys::cuCtxDestroy_v2(context) }.result().unwrap();
    }

    fn create(driver: &Driver<Self>, numbers: &[i32]) -> Self::Buffer {
        let buffer =
            within(driver.context, || unsafe { result::malloc_sync(size_of_val(numbers)) })
                .unwrap();
        Self::write(driver, buffer, numbers);
        buffer
    }

    fn read(driver: &Driver<Self>, buffer: Self::Buffer, count: usize) -> Vec<i32> {
        let mut numbers = vec![0; count];
        within(driver.context, || unsafe {
            result::memcpy_dtoh_async(&mut numbers, buffer, driver.queue).unwrap();
            result::stream::synchronize(driver.queue).unwrap();
        });
        numbers
    }

    fn write(driver: &Driver<Self>, buffer: Self::Buffer, numbers: &[i32]) {
        within(driver.context, || unsafe {
            result::memcpy_htod_async(buffer, numbers, driver.queue).unwrap();
            result::stream::synchronize(driver.queue).unwrap();
        });
    }

    fn release(driver: &Driver<Self>, buffer: Self::Buffer) {
        within(driver.context, || unsafe { result::free_sync(buffer) }).unwrap();
    }

    /// CUDA counts no references, but each allocation has a number that is never used again.
    fn watch(driver: &Driver<Self>, buffer: Self::Buffer) -> Watch {
        let context = driver.context;
        let number = move || {
            let (mut number, which) =
                (0_u64, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_BUFFER_ID);
            let found = within(context, || unsafe {
                sys::cuPointerGetAttribute((&raw mut number).cast(), which, buffer)
            });
            found.result().ok().map(|()| number)
        };
        let first = number().unwrap();
        Box::new(move || (number() == Some(first)).into())
    }
}
