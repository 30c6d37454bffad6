//! What a kernel's source declares of its arguments.

use crate::error::{Result, fail};
use crate::op::DType;

/// What a kernel may do with an argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Number,
    Reads,
    Writes,
}

pub struct Signature {
    accesses: Vec<Access>,
    /// Where the function's body starts in the source.
    pub body: usize,
}

impl Signature {
    /// An argument that is not plainly a number or a pointer to constants counts as written.
    pub fn of(source: &str) -> Result<Signature> {
        let parts = source.split_once(") run(").and_then(|(_, rest)| rest.split_once('{'));
        let Some((parameters, body)) = parts else {
            fail!(Device, "a kernel's source has no `) run(…) {{`");
        };
        let is_number = |name| DType::ALL.iter().any(|dtype| dtype.name() == name);
        let access = |parameter| match str::split_whitespace(parameter).collect::<Vec<_>>()[..] {
            ["GLOBAL", "const", ..] => Access::Reads,
            [of, name] if is_number(of) && !name.contains('*') => Access::Number,
            _ => Access::Writes,
        };
        let accesses = parameters.split(',').map(access).collect();
        Ok(Signature { accesses, body: source.len() - body.len() })
    }

    /// For a launch with this many arguments. If macros have hidden some, all count as written.
    pub fn accesses(&self, count: usize) -> impl Iterator<Item = Access> {
        let known = if count == self.accesses.len() { &self.accesses[..] } else { &[] };
        known.iter().copied().chain(std::iter::repeat(Access::Writes)).take(count)
    }
}

#[cfg(test)]
mod tests {
    use super::Access::*;
    use super::*;

    #[test]
    fn a_signature_tells_what_is_written() {
        let source = "f32 half(f32 x) { return x / 2; }
            ANY_MACRO(8 * (4), 2) run(GLOBAL f32* RESTRICT c,
                GLOBAL const f32* RESTRICT a, u8 *b, real scale, i64 n) { body }";
        let signature = Signature::of(source).unwrap();
        assert_eq!(Vec::from_iter(signature.accesses(5)), [Writes, Reads, Writes, Writes, Number]);
        assert_eq!(Vec::from_iter(signature.accesses(6)), [Writes; 6]);
        assert_eq!(&source[signature.body..], " body }");
    }
}
