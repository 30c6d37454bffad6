//! The C that passes values between the threads of a group. Many share one pair of barriers.

use crate::op::DType;

/// Half of the shared memory that every OpenCL device has.
const ROOM: usize = 16 << 10;

/// The bytes in an element of the scratch space.
const WORD: usize = 16;

/// Declares `theirs`, and sets it to the `ours` of the thread `from`.
pub struct Passing {
    pub ours: String,
    pub theirs: String,
    pub dtype: DType,
    pub from: String,
    pub is_near: bool,
}

pub struct Exchanges {
    group_size: usize,
    /// The most bytes of shared memory needed at once: by far values, and by all.
    bytes: [usize; 2],
}

impl Exchanges {
    pub fn new(group_size: usize) -> Exchanges {
        Exchanges { group_size, bytes: [0; 2] }
    }

    pub fn declaration(&self) -> Option<String> {
        let [far, all] = self.bytes.map(|bytes| bytes / WORD);
        (all > 0).then(|| format!("SHARED uint4 scratch[HAS_SHUFFLE ? {} : {all}];", far.max(1)))
    }

    /// Lays values of a C type end to end in the scratch space, where any thread can then read them.
    pub fn post(&mut self, values: &[String], of: &str, size: usize, lines: &mut Vec<String>) {
        let bytes = (values.len() * self.group_size * size).next_multiple_of(WORD);
        self.bytes = self.bytes.map(|known| known.max(bytes));
        for (at, value) in values.iter().enumerate() {
            lines.push(format!(
                "PLACE({of}, scratch)[{} + LOCAL_ID] = {value};",
                at * self.group_size
            ));
        }
        lines.push("BARRIER;".into());
    }

    pub fn write(&mut self, mut passings: &[Passing], lines: &mut Vec<String>) {
        while !passings.is_empty() {
            // A value that is passed on must have arrived first.
            let waits = |&at: &usize| passings[..at].iter().any(|p| p.theirs == passings[at].ours);
            let together;
            (together, passings) =
                passings.split_at((0..passings.len()).find(waits).unwrap_or(passings.len()));
            self.write_together(together, lines);
        }
    }

    fn write_together(&mut self, passings: &[Passing], lines: &mut Vec<String>) {
        let mut posts: Vec<&Passing> = Vec::new();
        for passing in passings {
            if !posts.iter().any(|post| post.shares_post(passing)) {
                posts.push(passing);
            }
        }
        posts.sort_by_key(|post| post.is_near);
        let widest = posts.iter().map(|post| post.dtype.size()).fold(1, usize::max);
        let each = (self.group_size * widest).next_multiple_of(WORD);
        for round in posts.chunks(ROOM / each) {
            let far = round.iter().filter(|post| !post.is_near).count();
            self.bytes = [self.bytes[0].max(far * each), self.bytes[1].max(round.len() * each)];
            self.round(round, passings, each / WORD, lines);
        }
    }

    fn round(&self, posts: &[&Passing], all: &[Passing], words: usize, lines: &mut Vec<String>) {
        let kind = |is_near| if is_near { "NEAR_" } else { "" };
        let barrier = format!("{}BARRIER;", kind(posts[0].is_near));
        let mut takes = Vec::new();
        for (at, post) in posts.iter().enumerate() {
            let Passing { ours, dtype, is_near, .. } = post;
            let (kind, place) = (kind(*is_near), format!("scratch + {}", at * words));
            lines.push(format!("{kind}POST({dtype}, {place}, {ours});"));
            for Passing { theirs, from, .. } in all.iter().filter(|each| each.shares_post(post)) {
                let from = format!("({from}) & {}", self.group_size - 1);
                takes.push(format!("{dtype} {theirs};"));
                takes.push(format!("{kind}TAKE({dtype}, {place}, {ours}, {from}, {theirs});"));
            }
        }
        lines.push(barrier.clone());
        lines.extend(takes);
        lines.push(barrier);
    }
}

impl Passing {
    fn shares_post(&self, other: &Passing) -> bool {
        self.ours == other.ours && self.is_near == other.is_near
    }
}
