//! Bounds on the functions with which Rhai allocates any size in one call, and aborts if it cannot.
//! Rhai's own limits would do this too, but they walk a whole list on every operation on it.

use rhai::{Blob, Dynamic, Engine, FuncRegistration, INT};

use super::RhaiResult;

/// The most values in a list, or bytes in a blob, that one call makes.
pub const LONGEST_LIST: usize = 1 << 27;

pub fn install(engine: &mut Engine) {
    let pad = || FuncRegistration::new("pad").with_purity(false);
    pad().register_into_engine(engine, grow::<Dynamic>);
    pad().register_into_engine(engine, |blob: &mut Blob, length, byte: INT| {
        grow(blob, length, byte as u8)
    });
    engine.register_fn("blob", blob).register_fn("blob", |length| blob(length, 0));
}

fn blob(length: INT, byte: INT) -> RhaiResult<Blob> {
    let mut blob = Blob::new();
    grow(&mut blob, length, byte as u8).map(|()| blob)
}

fn grow<T: Clone>(items: &mut Vec<T>, length: INT, item: T) -> RhaiResult<()> {
    let length = usize::try_from(length).unwrap_or(0);
    if length > LONGEST_LIST {
        return Err(format!("a length of {length} is too large: the limit is 2^27").into());
    }
    items.resize(length.max(items.len()), item);
    Ok(())
}
