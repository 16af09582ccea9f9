//! The table of pads: a row for each that is not as usual.

use std::path::Path;

use driftline_calibration::{PadStatus, PadTable};
use driftline_detector::Tpc;
use driftline_io::{Batch, Error, Flaw, Reader};

use super::{GAINS, misnamed, read_rows};

const ADDRESS: [&str; 3] = ["sector", "row", "pad"];
const STATUS: [&str; 4] = ["gain", "residual_gain", "dead", "noisy"];

pub(super) fn read(path: &Path, tpc: &Tpc) -> Result<PadTable, Error> {
    let reader = Reader::open(path, &[&ADDRESS[..], &STATUS].concat())?;
    let columns: Vec<_> =
        ADDRESS.into_iter().chain(STATUS.into_iter().filter(|name| reader.has(name))).collect();
    if columns.len() == ADDRESS.len() {
        let (wanted, found) = (STATUS.join("` or `"), reader.describe_columns());
        return Err(Error::new(path, format!("it needs a column `{wanted}` (found: {found})")));
    }
    for lacking in STATUS.into_iter().filter(|name| !reader.has(name)) {
        if let Some(unknown) = reader.columns().find(|name| name.contains(lacking) && !STATUS.contains(name))
        {
            return Err(misnamed(path, unknown, lacking));
        }
    }
    let too_many = || format!("a table of pads serves chambers of up to {} pads", PadTable::MAX_PLACES);
    let mut table = PadTable::new(tpc).ok_or_else(|| Error::new(path, too_many()))?;
    let listed = read_rows(&reader, &columns, |batch| unpack(batch, tpc, &table))?;
    let mut is_set = vec![false; table.pads().len()];
    for (row, &(place, status)) in (0..).zip(&listed) {
        if std::mem::replace(&mut is_set[place], true) {
            let first = listed.iter().take_while(|(other, _)| *other != place).count() as u64;
            return Err(reader.error_at(
                row,
                None,
                format!("the pad is repeated: {} has it too", reader.place(first)),
            ));
        }
        table.pads_mut()[place] = status;
    }
    Ok(table)
}

/// Each row's place in the table, and its status.
fn unpack(batch: &Batch, tpc: &Tpc, table: &PadTable) -> Result<Vec<(usize, PadStatus)>, Flaw> {
    let pad_rows = tpc.pad_rows();
    let sectors = batch.integers("sector", 0..=i64::from(tpc.all_sectors()) - 1, "the detector's sectors")?;
    let rows = batch.integers("row", 0..=pad_rows.len() as i64 - 1, "the detector's rows")?;
    let pads = batch.integers("pad", i64::MIN..=i64::MAX, "64 bits")?;
    let flags = |name| batch.has(name).then(|| batch.integers(name, 0..=1, "no and yes")).transpose();
    let gains = |name| {
        batch.has(name).then(|| batch.reals(name, 0.0..=GAINS[1], "the gains that are plausible")).transpose()
    };
    let (dead, noisy, gain, residual_gain) =
        (flags("dead")?, flags("noisy")?, gains("gain")?, gains("residual_gain")?);
    let one = |at: usize| {
        let count = pad_rows[rows[at] as usize].pads;
        if !(0..count.into()).contains(&pads[at]) {
            let cause = format!("{} is outside the pads of row {} (0 to {})", pads[at], rows[at], count - 1);
            return Err(Flaw::new(at, "pad", cause));
        }
        let is = |flags: &Option<Vec<i64>>| flags.as_ref().is_some_and(|flags| flags[at] == 1);
        let [gain, residual_gain] =
            [&gain, &residual_gain].map(|gains| gains.as_ref().map_or(1.0, |gains| gains[at]));
        let status = if is(&dead) || gain.min(residual_gain) < GAINS[0] {
            PadStatus { dead: true, ..PadStatus::USUAL }
        } else {
            PadStatus {
                gain: gain as f32,
                residual_gain: residual_gain as f32,
                dead: false,
                noisy: is(&noisy),
            }
        };
        Ok((table.place(sectors[at] as u32, rows[at] as u32, pads[at] as u32), status))
    };
    (0..batch.rows()).map(one).collect()
}
