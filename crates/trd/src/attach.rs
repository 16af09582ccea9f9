//! Lists each track's tracklets.

use driftline_kernel::{In, Out, kernel};
use driftline_track::{Measurement, NONE, Trajectory};

use crate::follow::{TrdMatch, departure};
use crate::geometry::Stub;
use crate::search::{Contest, Rules};

/// One item a track. The tilt is taken out with the z that the track had before the TRD, so that the refit
/// sees each tracklet's z once.
#[kernel]
pub fn list_tracklets(
    index: u32,
    rules: Rules,
    stubs: In<Stub>,
    tracks: In<Trajectory>,
    contests: In<Contest>,
    matches: In<TrdMatch>,
    mut rows: Out<u32>,
    mut measurements: Out<Measurement>,
) {
    if rows.is_empty() {
        return;
    }
    let start = departure(&tracks.at(index), &rules, matches.at(index).time);
    let mut listed = 0;
    for place in contests.at(index).best.stubs {
        if place != NONE {
            let stub = stubs.at(place);
            let state = start.transported(start.helix.step_towards(stub.x, stub.y));
            rows.set(listed, stub.row);
            measurements.set(listed, stub.measurement(state.helix.z, state.covariance.z_z));
            listed += 1;
        }
    }
}
