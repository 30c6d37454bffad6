//! A host with CUDA code of its own shares its context, its stream and buffers with scripts.

use arrhai::interop::cudarc::driver::{CudaContext, DevicePtr, LaunchConfig, PushKernelArg};
use arrhai::interop::cudarc::nvrtc::compile_ptx;
use arrhai::interop::{Attached, Cuda};
use arrhai::{Array, DType, Session};

const SOURCE: &str = r#"extern "C" __global__ void negate(float *x) { x[threadIdx.x] *= -1; }"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // cudarc would panic without a driver.
    Session::new("cuda")?;
    let context = CudaContext::new(0)?;
    let stream = context.new_stream()?;
    let negate = context.load_module(compile_ptx(SOURCE)?)?.load_function("negate")?;
    let samples = stream.clone_htod(&[1.0_f32, 4.0, 9.0, 16.0])?;
    let weights = stream.clone_htod(&[1.0_f32, 10.0, 100.0, 1000.0])?;

    // SAFETY: the context and the stream outlive the session and its arrays.
    let attached = unsafe { Attached::new::<Cuda>(context.cu_ctx(), stream.cu_stream()) }?;
    let mut session = Session::builder().on(attached).build()?;

    // SAFETY: `leak` gives up the buffer, so arrhai alone frees it.
    let weights = unsafe { session.workspace().import::<Cuda>(weights.leak(), DType::F32, &[4]) }?;
    session.set("weights", weights)?;

    // SAFETY: `samples` outlives the borrow, and nothing writes to it meanwhile.
    let (address, _in_use) = samples.device_ptr(&stream);
    let lent = unsafe { session.workspace().borrow::<Cuda>(address, DType::F32, &[4]) }?;
    let roots: Array = session.call("sqrt", (lent.array(),))?;
    lent.end()?;

    let mut weighted: Array =
        session.call("multiply", (roots, session.get::<Array>("weights")?))?;
    let export = weighted.export_mut::<Cuda>()?;
    let threads = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (4, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: the kernel takes one address, and there is an element for each of its threads.
    unsafe { stream.launch_builder(&negate).arg(&export.buffer()).launch(threads) }?;
    drop(export);

    assert_eq!(weighted.to_vec::<f32>()?, [-1.0, -20.0, -300.0, -4000.0]);
    println!("{weighted} on {}", weighted.device());
    Ok(())
}
