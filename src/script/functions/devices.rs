//! Listing and choosing devices.

use rhai::Dynamic;

use super::{Function, functions};
use crate::backend;
use crate::script::convert::{Output, text};

pub const FUNCTIONS: &[Function] = functions![
    /// The names of the devices that can be used.
    /// > "cpu" in devices()
    /// true
    ("devices()", |_| {
        let available = backend::devices().into_iter().filter(|device| device.available);
        Output::plain(available.map(|device| Dynamic::from(device.name)).collect::<rhai::Array>())
    }),
    /// The name of the device that holds `a`, or that new arrays go to.
    /// > device(ones(3).to("cpu"))
    /// cpu
    ("device(a?)", |call| match call.optional("a", |_| call.array("a"))? {
        Some(array) => Output::plain(array.device()),
        None => Output::plain(call.host.workspace.current().device_name()),
    }),
    /// Sends new arrays to a device: "auto", "cpu", "cuda[:N]" or "opencl[:N]".
    /// > set_device("cpu"); device()
    /// cpu
    ("set_device(name)", |call| {
        Output::plain(call.host.workspace.set_current(&call.get("name", text)?)?)
    }),
    /// Copies an array to another device. One operation cannot mix devices.
    /// > arange(3).to("cpu")
    /// [0 1 2]
    ("to(a, device)", |call| {
        Ok(call.array("a")?.to(&call.host.workspace.runtime(&call.get("device", text)?)?)?.into())
    }),
];
