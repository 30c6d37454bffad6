//! NumPy's `.npz` files: a zip archive with a `.npy` file for each array.

use std::io::{self, Read, Seek};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::input::{Input, MOST_DEFLATION};
use super::job::Job;
use super::npy::{self, Header};
use super::replace::Draft;
use super::{Outcome, excerpt, in_member, position, refuse};
use crate::array::Array;

/// A member that may pass 4 GiB, even after deflation has added to it, needs 64-bit sizes.
const LARGE_MEMBER: usize = 2 << 30;

pub fn load(input: &Input, wanted: Option<&[String]>) -> Outcome<Vec<(String, Array)>> {
    let mut archive = ZipArchive::new(input.reader())
        .map_err(|cause| format!("not an npz file, or cut short: {cause}"))?;
    if archive.has_duplicate_names() {
        refuse!("two of its arrays have the same name");
    }
    let without_extension = |name: &str| name.strip_suffix(".npy").unwrap_or(name).to_owned();
    let names = archive.file_names().map(|name| Ok(without_extension(&name?)));
    let names = names.collect::<Outcome<Vec<_>>>()?;
    let members: Vec<_> = match wanted {
        Some(wanted) => wanted.iter().map(|name| position(name, &names)).collect::<Outcome<_>>()?,
        None => (0..names.len()).filter(|&at| !names[at].ends_with('/')).collect(),
    };
    input.job.check_entries(members.len())?;

    let mut total = 0_usize;
    for &at in &members {
        let bytes = measure(input, &mut archive, at).map_err(|cause| in_member(&names[at], cause));
        total = total.saturating_add(bytes?);
    }
    input.job.check_room(total)?;
    let named = members.iter().map(|&at| match read(input.job, &mut archive, at) {
        Ok(array) => Ok((names[at].clone(), array)),
        Err(cause) => Err(in_member(&names[at], cause)),
    });
    named.collect()
}

/// The bytes of a member's array, which the archive must be able to hold.
fn measure(input: &Input, archive: &mut ZipArchive<impl Read + Seek>, at: usize) -> Outcome<usize> {
    let mut member = archive.by_index(at)?;
    let ratio = if member.compression() == CompressionMethod::Stored { 1 } else { MOST_DEFLATION };
    let most = member.compressed_size().min(input.length).saturating_mul(ratio).min(member.size());
    let elements = Header::read(&mut member)?.elements;
    elements.check_within(most)?;
    Ok(elements.bytes())
}

fn read(job: &Job, archive: &mut ZipArchive<impl Read + Seek>, at: usize) -> Outcome<Array> {
    let mut member = archive.by_index(at)?;
    let header = Header::read(&mut member)?;
    let array = header.array(|elements| Ok(elements.read(job, &mut member)?))?;
    // The checksum is compared only at the member's end.
    io::copy(&mut member, &mut io::sink())?;
    Ok(array)
}

pub fn save(job: &Job, to: &mut Draft, arrays: &[(&str, &Array)], compress: bool) -> Outcome<()> {
    let method = if compress { CompressionMethod::Deflated } else { CompressionMethod::Stored };
    let mut archive = ZipWriter::new(to);
    for (name, array) in arrays {
        // Python would cut the name short there.
        if name.contains('\0') {
            refuse!("the name {} has a NUL character", excerpt(name));
        }
        let options = SimpleFileOptions::default()
            .compression_method(method)
            .large_file(array.nbytes() >= LARGE_MEMBER);
        archive.start_file(format!("{name}.npy"), options)?;
        npy::save(&mut job.stoppable(&mut archive), array)?;
    }
    archive.finish()?;
    Ok(())
}
