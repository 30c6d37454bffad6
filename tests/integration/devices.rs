//! Finds the devices to test on.

use std::ffi::OsString;
use std::io::Write;
use std::sync::LazyLock;

/// Back ends or devices, separated by commas, whose absence is a failure and not a skip.
const REQUIRED: &str = "ARRHAI_TEST_REQUIRE";

/// Back ends or devices, separated by commas, to leave out.
const SKIPPED: &str = "ARRHAI_TEST_SKIP";

/// Tests neither depend on the user's cache of kernels nor fill it.
pub const CACHE: &str = "ARRHAI_KERNEL_CACHE";

/// The environment before any driver was loaded. Some OpenCL loaders cut `OCL_ICD_FILENAMES` short
/// as they read it, after which a child process would find fewer devices.
pub static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| std::env::vars_os().chain([(CACHE.into(), "off".into())]).collect());

pub static DEVICES: LazyLock<Vec<String>> = LazyLock::new(|| {
    LazyLock::force(&ENVIRONMENT);
    arrhai::set_kernel_cache(None);
    let [required, skipped] =
        [REQUIRED, SKIPPED].map(|name| std::env::var(name).unwrap_or_default());
    let names =
        |wanted: &str, device: &str| wanted == device || device.split(':').next() == Some(wanted);
    let mut devices = Vec::new();
    for device in arrhai::devices() {
        let is_used = device.available && !skipped.split(',').any(|name| names(name, &device.name));
        let verb = if is_used { "testing on" } else { "SKIPPING" };
        // Straight to the stream, which the test runner does not capture.
        let _ = writeln!(std::io::stderr(), "{verb} {}: {}", device.name, device.description);
        devices.extend(is_used.then_some(device.name));
    }
    for name in required.split_terminator(',') {
        assert!(
            devices.iter().any(|device| names(name, device)),
            "{REQUIRED} names {name}, which is missing"
        );
    }
    devices
});
