//! Which pages of a stream are in order of time.

/// Of pages with these first and last time bins, flags those worth decoding. Their last bins never go back.
///
/// A page that only overlaps the one before stays: that one may be the corrupt one, and only their content tells.
pub fn worth_decoding(times: &[(u32, u32)]) -> Vec<bool> {
    let mut kept = longest_sequence(times);
    for page in (1..times.len()).rev() {
        let ((first, last), before) = (times[page], times[page - 1]);
        let is_between = first >= before.0 && last >= before.1;
        let leaves_room =
            || (page + 1..times.len()).find(|&next| kept[next]).is_none_or(|next| last <= times[next].0);
        kept[page] = kept[page] || (kept[page - 1] && is_between && leaves_room());
    }
    kept
}

/// Flags the most pages that follow each other. Neighbours may share a bin. A page whose time is wrong thus costs
/// only itself, and not all that it has overtaken.
pub fn longest_sequence(times: &[(u32, u32)]) -> Vec<bool> {
    // For each length, the page that ends a sequence so long at the earliest time.
    let mut ends: Vec<usize> = Vec::with_capacity(times.len());
    let mut previous = Vec::with_capacity(times.len());
    for (page, &(first, last)) in times.iter().enumerate() {
        let length = ends.partition_point(|&end| times[end].1 <= first);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) if last < times[*end].1 => *end = page,
            Some(_) => {}
            None => ends.push(page),
        }
    }
    let mut kept = vec![false; times.len()];
    std::iter::successors(ends.last().copied(), |&page| previous[page]).for_each(|page| kept[page] = true);
    kept
}

#[cfg(test)]
mod tests {
    use super::{longest_sequence, worth_decoding};

    #[test]
    fn only_the_pages_out_of_place_go() {
        assert_eq!(longest_sequence(&[(0, 5), (5, 5), (5, 9)]), [true; 3]);
        assert_eq!(longest_sequence(&[(0, 5), (90, 95), (6, 9), (9, 12)]), [true, false, true, true]);
        assert_eq!(longest_sequence(&[(0, 5), (0, 5), (6, 9), (1, 2)]), [true, false, true, false]);
    }

    #[test]
    fn a_page_that_only_overlaps_the_one_before_stays() {
        assert_eq!(worth_decoding(&[(0, 7), (5, 9), (9, 12)]), [true; 3]);
        assert_eq!(worth_decoding(&[(0, 7), (5, 10), (9, 9), (9, 12)]), [true, false, true, true]);
        assert_eq!(
            worth_decoding(&[(4, 7), (1, 2), (2, 3), (9, 12), (8, 13)]),
            [false, true, true, true, false]
        );
    }
}
