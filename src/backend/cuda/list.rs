//! Launches that wait to be submitted together, and which of them must follow which.

use std::ffi::c_void;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::backend::gpu::Access;

/// Some of a list's launches, by their places.
type Set = u128;

/// What cannot be changed in a graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Step {
    pub function: usize,
    pub group_size: u32,
    arguments: u32,
    /// The launches that this must wait for, less those that one of them waits for.
    follows: Set,
}

#[derive(Default)]
pub struct List {
    pub steps: Vec<Step>,
    /// For each step in turn, its count of groups and then its arguments.
    pub words: Vec<u64>,
    /// For each step, all that end before it starts.
    ancestors: Vec<Set>,
    buffers: FxHashMap<u64, Users>,
}

#[derive(Default)]
struct Users {
    writers: Set,
    readers: Set,
}

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub step: Step,
    pub words: &'a [u64],
}

impl List {
    pub fn is_full(&self) -> bool {
        self.steps.len() == Set::BITS as usize
    }

    pub fn push(
        &mut self,
        function: usize,
        [groups, group_size]: [u32; 2],
        arguments: impl Iterator<Item = (u64, Access)>,
    ) {
        let (this, mut hazards): (Set, Set) = (1 << self.steps.len(), 0);
        self.words.push(groups.into());
        let start = self.words.len();
        for (word, access) in arguments {
            self.words.push(word);
            if access != Access::Number {
                let users = self.buffers.entry(word).or_default();
                hazards |= users.writers;
                if access == Access::Writes {
                    hazards |= users.readers;
                    users.writers |= this;
                }
                users.readers |= this;
            }
        }
        let (mut follows, mut ancestors): (Set, Set) = (0, 0);
        while let Some(latest) = (hazards & !this & !ancestors).checked_ilog2() {
            follows |= 1 << latest;
            ancestors |= 1 << latest | self.ancestors[latest as usize];
        }
        let arguments = (self.words.len() - start) as u32;
        self.steps.push(Step { function, group_size, arguments, follows });
        self.ancestors.push(ancestors);
    }

    pub fn clear(&mut self) {
        self.steps.clear();
        self.words.clear();
        self.ancestors.clear();
        self.buffers.clear();
    }

    pub fn launches(&self) -> impl Iterator<Item = Launch<'_>> {
        self.launches_with(&self.words)
    }

    /// The same steps, with the words of an earlier list.
    pub fn launches_with<'a>(&'a self, mut words: &'a [u64]) -> impl Iterator<Item = Launch<'a>> {
        self.steps.iter().map_while(move |&step| {
            Some(Launch { step, words: words.split_off(..=step.arguments as usize)? })
        })
    }
}

impl Launch<'_> {
    pub fn groups(&self) -> u32 {
        self.words[0] as u32
    }

    /// Where each argument is. The driver reads as many of its low bytes as the kernel declares.
    pub fn pointers(&self) -> SmallVec<[*mut c_void; 64]> {
        self.words[1..].iter().map(|word| std::ptr::from_ref(word).cast_mut().cast()).collect()
    }

    pub fn follows(&self) -> impl Iterator<Item = usize> {
        (0..Set::BITS as usize).filter(|at| self.step.follows >> at & 1 == 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes what each launch writes and reads.
    fn order(launches: &[(u64, &[u64])]) -> Vec<Vec<usize>> {
        let mut list = List::default();
        for &(written, read) in launches {
            let read = read.iter().map(|&buffer| (buffer, Access::Reads));
            let others = [(written, Access::Writes), (1, Access::Number)];
            list.push(0, [1, 1], read.chain(others));
        }
        list.launches().map(|launch| launch.follows().collect()).collect()
    }

    #[test]
    fn readers_follow_the_writer_and_not_each_other() {
        let diamond = order(&[(1, &[]), (2, &[1]), (3, &[1]), (4, &[1, 2, 3])]);
        assert_eq!(diamond, [vec![], vec![0], vec![0], vec![1, 2]]);
    }

    #[test]
    fn a_buffer_is_written_again_only_after_all_who_used_it() {
        let reused = order(&[(2, &[1]), (3, &[1]), (1, &[]), (1, &[1]), (2, &[])]);
        assert_eq!(reused, [vec![], vec![], vec![0, 1], vec![2], vec![0]]);
    }
}
