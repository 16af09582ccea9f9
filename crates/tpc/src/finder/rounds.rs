//! Which rows are seeded when.
//!
//! A long track crosses many rows, so a few seeded rows find it without following it many times.
//! Each round then seeds more rows in what is left, and accepts shorter pieces.

/// For each round: the seeded rows' spacing as a share of all rows, and the share of all rows that a
/// piece must hold.
const ROUNDS: [(f32, f32); 4] = [(1.0, 0.15), (0.33, 0.1), (0.11, 0.0), (0.04, 0.0)];

/// Spreads the rounds' first rows so that they seldom repeat one another.
const GOLDEN_RATIO: f32 = 0.618_034;

#[derive(Clone, Copy, Debug)]
pub struct Round {
    /// Rows between the two hits of a seed.
    pub gap: u32,
    pub min_hits: u32,
}

/// The rounds, and for each row a bit for each round that seeds it.
pub fn plan(rows: u32, seed_hits: u32, min_hits: u32) -> (Vec<Round>, Vec<u32>) {
    let mut row_rounds = vec![0; rows as usize];
    let mut rounds = Vec::new();
    for (number, (spacing, share)) in (0_u32..).zip(ROUNDS) {
        // A seed looks outward for its partner and inward for the rest.
        let gap = if number % 2 == 0 && rows > 2 * seed_hits { 2 } else { 1 };
        let (first, end) = (seed_hits - 2, rows.saturating_sub(gap));
        let spacing = (spacing * end.saturating_sub(first) as f32).ceil().max(1.0);
        let offset = (((number + 1) as f32 * GOLDEN_RATIO).fract() * spacing) as u32;
        for row in (first + offset..end).step_by(spacing as usize) {
            row_rounds[row as usize] |= 1 << number;
        }
        rounds.push(Round { gap, min_hits: min_hits.max((share * rows as f32) as u32) });
    }
    (rounds, row_rounds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_round_seeds_rows_with_room_on_both_sides() {
        for rows in 4..200 {
            let seed_hits = rows.min(6);
            let (rounds, row_rounds) = plan(rows, seed_hits, 4);
            for (number, round) in rounds.iter().enumerate() {
                let seeded: Vec<_> =
                    (0..rows).filter(|&row| row_rounds[row as usize] >> number & 1 == 1).collect();
                assert!(!seeded.is_empty(), "round {number} of {rows} rows");
                assert!(seeded.iter().all(|row| row + 2 >= seed_hits && row + round.gap < rows));
            }
        }
    }
}
