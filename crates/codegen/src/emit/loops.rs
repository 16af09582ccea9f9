//! `for` loops, and which of them to unroll.

use super::Writer;
use crate::error::Result;
use crate::ir::{Expr, Op, Range, Stmt};
use crate::types::Ty;

/// A private array stays in registers only if its loops are unrolled. Beyond these limits it would not
/// fit them, or compiling would take too long.
const MOST_UNROLLED_ROUNDS: i128 = 64;
const MOST_UNROLLED_SIZE: usize = 4096;
/// Assumed of a loop whose limits follow an outer counter, as over a triangle of a small matrix.
const DEPENDENT_ROUNDS: i128 = 4;

impl Writer<'_, '_> {
    /// Writes all of a loop but its closing brace.
    pub(super) fn for_loop(&mut self, counter: &Expr, range: &Range, body: &[Stmt]) -> Result<()> {
        let rounds = match (self.constant(&range.start), self.constant(&range.end)) {
            (Some(start), Some(end)) => Some((end - start + i128::from(range.inclusive)).max(0)),
            _ => [&range.start, &range.end]
                .iter()
                .all(|limit| self.is_short(limit))
                .then_some(DEPENDENT_ROUNDS),
        };
        let rounds = rounds.filter(|&rounds| rounds <= MOST_UNROLLED_ROUNDS);
        let head = self.loop_head(counter, range)?;
        let head_at = self.text.len() + 4 * self.depth;
        self.line(head);

        let (size, indices, depth) = (self.effects.size, self.computed_indices, self.short_counters.len());
        self.short_counters.extend(rounds.and(counter.name()).map(String::from));
        self.indented(body)?;
        self.short_counters.truncate(depth);

        let unrolled = rounds.map(|rounds| (self.effects.size - size).saturating_mul(rounds as usize));
        if let Some(unrolled @ ..=MOST_UNROLLED_SIZE) = unrolled
            && self.computed_indices > indices
        {
            self.text.insert_str(head_at, "UNROLL ");
            self.effects.size = size.saturating_add(unrolled.max(self.effects.size - size));
        }
        Ok(())
    }

    /// Whether a limit is constant once the enclosing short loops are unrolled.
    fn is_short(&self, limit: &Expr) -> bool {
        match &limit.op {
            Op::Variable { name, .. } => self.short_counters.contains(name),
            _ => limit.args.iter().all(|part| self.is_short(part)),
        }
    }

    fn loop_head(&mut self, counter: &Expr, range: &Range) -> Result<String> {
        let Ty::Integer(integer) = self.type_of(counter) else {
            return Err(self.at.error("a range must be of integers"));
        };
        let (ty, i) = (integer.name, self.expression(counter)?);
        let (start, end) = (self.operand(&range.start)?, self.operand(&range.end)?);
        let unsigned = format!("u{}", integer.bits);
        let is_short_counter = range.end.name().is_some() && self.is_short(&range.end);
        let end_has_successor = is_short_counter && integer.bits >= 32
            || self.constant(&range.end).is_some_and(|end| end < integer.max());
        let below = if range.inclusive { "<=" } else { "<" };
        let (first, more, step) = match (&range.step, range.inclusive, range.reversed) {
            (None, false, true) => return Ok(format!("for ({ty} {i} = {end}; {i} > {start};) {{ --{i};")),
            (None, inclusive, false) if !inclusive || end_has_successor => {
                return Ok(format!("for ({ty} {i} = {start}; {i} {below} {end}; ++{i}) {{"));
            }
            (None, _, false) => (&start, format!("{i} < {end}"), "+ 1u".into()),
            (None, _, true) => (&end, format!("{i} > {start}"), "- 1u".into()),
            (Some(step), ..) => {
                let step = self.operand(step)?;
                (&start, format!("{step} {below} ({unsigned})(({unsigned}){end} - {i})"), format!("+ {step}"))
            }
        };
        // The counter may wrap around after the last round, so a flag decides beforehand.
        Ok(format!(
            "for ({ty} {i} = {first}, {i}more = {start} {below} {end}; {i}more; \
             {i}more = {more}, {i} = ({ty})(({unsigned}){i} {step})) {{"
        ))
    }
}
