//! Tests that measure or end a whole process. Each runs alone, in a process of its own.

#[path = "../integration/devices.rs"]
mod devices;
mod drivers;
mod interop;
mod isolation;
mod leaks;
mod lifetimes;
mod races;
