//! The search. Kernels are timed apart, so one run of the chain tries a shape of each of many.
//!
//! The slowest kernels that have a knob left each turn one, and keep its best value. The best of many noisy times
//! flatters, so at the end fresh runs compare each kernel's best shape with its first, and only a clear win counts.

use super::Shape;
use super::knobs::{Hardware, Subject};

/// The least gain that the search follows, and the least that counts in the end.
const STEP_GAIN: f64 = 0.01;
const KEPT_GAIN: f64 = 0.02;
/// Of a knob's values, so many are timed twice more.
const FINALISTS: usize = 2;
/// Rounds over a kernel's knobs, since the best value of one may depend on another.
const MOST_ROUNDS: usize = 2;
/// Runs of each shape in the last comparison, and how many of all pairs of times the new one may lose. By chance, an
/// equal shape does that well less than twice in a hundred (Mann and Whitney's test).
const VERDICTS: [(usize, usize); 4] = [(7, 7), (6, 4), (5, 2), (4, 0)];

/// What the search runs on. Kernels are numbered from the slowest.
pub(super) trait Rig {
    type Error;
    /// Seconds of the budget that are left.
    fn left(&self) -> f64;
    /// Whether each can be launched; None for those that `seconds` did not suffice to compile.
    fn build(&mut self, trials: &[(usize, Shape)], seconds: f64) -> Vec<Option<bool>>;
    /// Runs the chain with a shape for each kernel, and returns the seconds of each.
    fn run(&mut self, shapes: &[Shape]) -> Result<Vec<f64>, Self::Error>;
}

/// How far one kernel has come.
#[derive(Clone, Copy, Debug)]
pub(super) struct Standing {
    pub best: Shape,
    /// Shapes timed beside the first.
    pub tried: u32,
    /// The median seconds of the first shape and the best, if that has won the last comparison.
    pub win: Option<(f64, f64)>,
    turns: usize,
    /// Knobs still to turn before each has been, with the others as they are now.
    unturned: usize,
}

pub(super) struct Search<'a, R> {
    rig: &'a mut R,
    hardware: Hardware,
    subjects: &'a [Subject],
    standings: Vec<Standing>,
    run_seconds: f64,
    /// Kept back for the last comparison.
    reserve: f64,
    is_complete: bool,
}

/// The times of one kernel's shapes during one turn. The first is its best so far.
type Field = Vec<(Shape, Vec<f64>)>;

/// The lower one of an even number, since a disturbed run is a longer one.
pub fn median(times: &[f64]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or(f64::INFINITY)
}

/// A shape's time, with a charge for each setting beside its block: one that does nothing is dropped again.
fn cost((shape, times): &(Shape, Vec<f64>)) -> f64 {
    let settings = [shape.grid, shape.resident_threads, shape.unroll, shape.spread];
    median(times) * (1.0 + STEP_GAIN * settings.iter().filter(|&&value| value > 0).count() as f64)
}

/// Each kernel's standing, and whether the budget sufficed to try everything.
pub(super) fn search<R: Rig>(
    rig: &mut R,
    hardware: Hardware,
    subjects: &[Subject],
    run_seconds: f64,
) -> Result<(Vec<Standing>, bool), R::Error> {
    let seconds = |runs: usize| 2.0 * runs as f64 * run_seconds;
    let affordable = VERDICTS.into_iter().find(|&(runs, _)| seconds(runs) <= rig.left() / 4.0);
    let (runs, most_losses) = affordable.unwrap_or(VERDICTS[VERDICTS.len() - 1]);
    let start = |subject: &Subject| Standing {
        best: subject.launch.shape,
        tried: 0,
        win: None,
        turns: 0,
        unturned: hardware.knobs(subject).len(),
    };
    let (standings, reserve) = (subjects.iter().map(start).collect(), seconds(runs));
    let mut search = Search { rig, hardware, subjects, standings, run_seconds, reserve, is_complete: true };
    while search.turn_knobs()? {}
    search.judge(runs, most_losses)?;
    Ok((search.standings, search.is_complete))
}

impl<R: Rig> Search<'_, R> {
    fn spare(&self) -> f64 {
        self.rig.left() - self.reserve
    }

    fn can_afford(&mut self, runs: f64) -> bool {
        let can = self.spare() >= runs * self.run_seconds;
        self.is_complete &= can;
        can
    }

    /// Gives the slowest kernels that have a knob left a turn. False if there was no such kernel, or no time.
    fn turn_knobs(&mut self) -> Result<bool, R::Error> {
        let unfinished = (0..self.subjects.len()).filter(|&kernel| self.standings[kernel].unturned > 0);
        let chosen: Vec<_> = unfinished.take(self.hardware.width()).collect();
        if chosen.is_empty() || !self.can_afford(2.0) {
            return Ok(false);
        }
        let mut fields = self.line_up(&chosen);
        self.time(&mut fields)?;
        for (standing, field) in self.standings.iter_mut().zip(&mut fields) {
            standing.tried += field[1..].iter().filter(|(_, times)| !times.is_empty()).count() as u32;
            let to_beat = (1.0 - STEP_GAIN) * cost(&field[0]);
            field[1..].sort_by(|a, b| cost(a).total_cmp(&cost(b)));
            field.truncate(1 + field[1..].partition_point(|rival| cost(rival) < to_beat).min(FINALISTS));
        }
        self.time(&mut fields)?;
        self.time(&mut fields)?;
        for kernel in chosen {
            let (standing, field) = (&mut self.standings[kernel], &fields[kernel]);
            let knobs = self.hardware.knobs(&self.subjects[kernel]).len();
            let fastest = field[1..].iter().min_by(|a, b| cost(a).total_cmp(&cost(b)));
            let winner = fastest.filter(|rival| cost(rival) < (1.0 - STEP_GAIN) * cost(&field[0]));
            standing.turns += 1;
            standing.unturned -= 1;
            if let Some((shape, _)) = winner {
                (standing.best, standing.unturned) =
                    (*shape, (knobs - 1).min(MOST_ROUNDS * knobs - standing.turns));
            }
        }
        Ok(true)
    }

    /// Each kernel's field: its best shape and, if it is chosen, the other values of its next knob that can be launched.
    fn line_up(&mut self, chosen: &[usize]) -> Vec<Field> {
        let mut trials = Vec::new();
        for &kernel in chosen {
            let (subject, Standing { best, turns, .. }) = (&self.subjects[kernel], self.standings[kernel]);
            let knobs = self.hardware.knobs(subject);
            let shapes = self.hardware.candidates(knobs[turns % knobs.len()], subject, best);
            trials.extend(shapes.into_iter().map(|shape| (kernel, shape)));
        }
        let mut fields: Vec<Field> = self.standings.iter().map(|it| vec![(it.best, Vec::new())]).collect();
        let built = self.rig.build(&trials, self.spare() / 2.0);
        self.is_complete &= !built.contains(&None);
        for ((kernel, shape), _) in trials.into_iter().zip(built).filter(|(_, built)| *built == Some(true)) {
            fields[kernel].push((shape, Vec::new()));
        }
        fields
    }

    /// Times each shape once more, as far as the budget goes.
    fn time(&mut self, fields: &mut [Field]) -> Result<(), R::Error> {
        let longest = fields.iter().map(Vec::len).max().filter(|&longest| longest > 1).unwrap_or(0);
        for run in 0..longest {
            if !self.can_afford(1.0) {
                break;
            }
            let shapes: Vec<_> = fields.iter().map(|field| field[run % field.len()].0).collect();
            for (field, seconds) in fields.iter_mut().zip(self.rig.run(&shapes)?) {
                let place = run % field.len();
                field[place].1.push(seconds);
            }
        }
        Ok(())
    }

    /// Takes back each best shape that does not clearly beat the first in `runs` of each.
    fn judge(&mut self, runs: usize, most_losses: usize) -> Result<(), R::Error> {
        let first: Vec<_> = self.subjects.iter().map(|subject| subject.launch.shape).collect();
        let best: Vec<_> = self.standings.iter().map(|standing| standing.best).collect();
        if best == first {
            return Ok(());
        }
        let mut times = vec![[Vec::new(), Vec::new()]; first.len()];
        // In the order ABBA, a drift of the clock favours neither.
        for side in (0..2 * runs).map(|run| run.div_ceil(2) % 2) {
            let seconds = self.rig.run([&first, &best][side])?;
            times.iter_mut().zip(seconds).for_each(|(times, seconds)| times[side].push(seconds));
        }
        for ((standing, first), [old, new]) in self.standings.iter_mut().zip(first).zip(times) {
            let losses: usize = new.iter().map(|new| old.iter().filter(|&old| new >= old).count()).sum();
            let (before, after) = (median(&old), median(&new));
            if standing.best != first && losses <= most_losses && after < (1.0 - KEPT_GAIN) * before {
                standing.win = Some((before, after));
            } else {
                standing.best = first;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::Launch;
    use super::*;

    const GPU: Hardware = Hardware::Gpu { multiprocessors: 10 };
    const FIRST: Shape = Shape { block: 128, grid: 0, resident_threads: 0, unroll: 0, spread: 0 };

    /// Takes a second for a run and a tenth for a build, and cannot launch more than 512 threads.
    struct Model {
        left: f64,
        noise: f64,
        random: fastrand::Rng,
        cost: fn(Shape) -> f64,
    }

    impl Rig for Model {
        type Error = ();

        fn left(&self) -> f64 {
            self.left
        }

        fn build(&mut self, trials: &[(usize, Shape)], seconds: f64) -> Vec<Option<bool>> {
            let built = trials.len().min((10.0 * seconds) as usize);
            self.left -= built as f64 / 10.0;
            trials
                .iter()
                .enumerate()
                .map(|(at, (_, shape))| (at < built).then_some(shape.block <= 512))
                .collect()
        }

        fn run(&mut self, shapes: &[Shape]) -> Result<Vec<f64>, ()> {
            assert!(shapes.iter().all(|shape| shape.block <= 512));
            self.left -= 1.0;
            Ok(shapes
                .iter()
                .map(|&shape| (self.cost)(shape) * (1.0 + self.noise * self.random.f64()))
                .collect())
        }
    }

    fn search_model(budget: f64, noise: f64, cost: fn(Shape) -> f64) -> (Vec<Standing>, bool) {
        let subject = Subject { launch: Launch { shape: FIRST, is_block: false }, registers: Some(64) };
        let mut model = Model { left: budget, noise, random: fastrand::Rng::with_seed(1), cost };
        let outcome = search(&mut model, GPU, &[subject; 200], 1.0).unwrap();
        assert!(model.left >= 0.0, "{} s over a budget of {budget}", -model.left);
        outcome
    }

    /// Blocks of 64 are best until the registers are bounded, and then those of 256.
    fn coupled(shape: Shape) -> f64 {
        match (shape.block, shape.resident_threads) {
            (256, 1536) => 0.6,
            (_, 1536) => 0.75,
            (64, _) => 0.9,
            _ => 1.0,
        }
    }

    #[test]
    fn knobs_that_depend_on_each_other_reach_their_best() {
        let (standings, is_complete) = search_model(1e5, 0.005, coupled);
        assert!(is_complete);
        for standing in standings {
            assert_eq!(standing.best, Shape { block: 256, resident_threads: 1536, ..FIRST });
            assert!(standing.win.is_some_and(|(before, after)| (after / before - 0.6).abs() < 0.01));
        }
    }

    #[test]
    fn noise_is_not_kept_as_gain() {
        let (standings, _) = search_model(1e5, 0.3, |_| 1.0);
        assert!(standings.iter().all(|standing| standing.tried > 20));
        // At the test's level, 200 equal kernels give between two and three false wins.
        assert!(standings.iter().filter(|standing| standing.best != FIRST).count() <= 6);
    }

    #[test]
    fn a_short_budget_is_kept_and_goes_to_the_slowest() {
        for budget in [0.0, 5.0, 11.0, 20.0, 50.0] {
            assert!(!search_model(budget, 0.005, coupled).1);
        }
        let (standings, is_complete) = search_model(150.0, 0.005, coupled);
        assert!(!is_complete && standings[0].win.is_some() && standings[100].tried == 0);
    }
}
