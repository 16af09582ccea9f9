//! The digits behind each cluster.

use driftline_detector::Tpc;
use driftline_io::{Rows, Table};
use driftline_tpc::{ChargeScale, DigitNames, Lines, Output};

use super::columns::{add_events, id_of};
use crate::frame::Origin;
use crate::stored;

pub(super) fn table<'a>(origin: &'a Origin, names: DigitNames, tpc: &Tpc, output: &'a Output) -> Table<'a> {
    let rows = &Rows::new(output.shares.iter().map(|part| &part[..]));
    let mut table = Table::new(stored::TPC_CLUSTER_DIGITS, rows.count());
    table.field(["cluster_id", "", "the cluster's row number, from 0"], rows, |digit| {
        i64::from(digit.cluster)
    });
    match names {
        DigitNames::Rows => {
            let (meaning, ids) =
                ("a digit in it: its id, or else its row number from 0", origin.digit_ids.as_deref());
            table.field(["digit_id", "", meaning], rows, move |digit| id_of(ids, digit.row() as usize));
        }
        DigitNames::Cells => {
            let pad = ["pad", "pads", "the digit's pad, in the cluster's sector and row"];
            table.field(pad, rows, |digit| i32::from(digit.pad_and_time().0));
            table.field(["time", "time bins", "the digit's time"], rows, |digit| {
                digit.pad_and_time().1 as i32
            });
        }
    }
    table.field(["share", "", "the share of the digit's charge that the cluster took"], rows, |digit| {
        digit.share
    });
    let scale = ChargeScale::new(&tpc.electronics);
    let charge =
        ["charge", "ADC counts", "what the cluster took, above the pedestal and after the pad's gain"];
    table.field(charge, rows, move |digit| digit.share * scale.counts(digit.charge));
    let (lines, clusters) = (Lines::new(tpc), Rows::new(output.clusters.iter().map(|part| &part[..])));
    add_events(&mut table, origin, rows, move |digit| {
        lines.split(clusters.at(digit.cluster as usize).line).0
    });
    table
}
