//! Judges each page beside its neighbours, and takes back the digits of those that are dropped. Afterwards no two
//! digits share a pad and a time, whatever the pages held.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{Block, In, Scatter, kernel};
use driftline_tpc::DigitFormat;

use super::page::{Finding, Job, REPEATED, SOUND};

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Verdict {
    pub flaw: u32,
    pub empty: u16,
    pub clipped: u16,
}

#[inline(always)]
fn key_in_frame(job: Job, key: u32) -> u64 {
    (u64::from(job.first_time) << 16) + u64::from(key)
}

/// One block a page.
#[kernel(block = 64)]
pub fn settle_pages(
    block: Block,
    format: DigitFormat,
    jobs: In<Job>,
    findings: In<Finding>,
    cards: In<u32>,
    low: Scatter<u32>,
    middle: Scatter<u16>,
    top: Scatter<u16>,
    verdicts: Scatter<Verdict>,
) {
    let page = block.index();
    let (job, found) = (jobs.at(page), findings.at(page));
    // A card that both of a region's streams name belongs to the one that it is wired to.
    let mut repeats = found.cards & !job.home_cards & cards.at(u32::from(job.stream) ^ 1) != 0;
    for other in page - u32::from(job.sharers)..page {
        let earlier = findings.at(other);
        let overlaps = key_in_frame(jobs.at(other), earlier.last_key) >= key_in_frame(job, found.first_key);
        repeats |= (earlier.flaw == SOUND) & (earlier.digits > 0) & overlaps;
    }
    let flaw = if (found.flaw == SOUND) & repeats { REPEATED } else { found.flaw };
    let kept = if flaw == SOUND { found.digits } else { 0 };
    block.phase(u32::from(job.samples) - kept, |at| format.store(low, middle, top, job.place + kept + at, 0));
    block.phase(1, |_| {
        verdicts.set(page, Verdict { flaw, empty: found.empty as u16, clipped: found.clipped as u16 })
    });
}
