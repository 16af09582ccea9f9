//! Moves a decoded frame into a device's pinned memory.

use std::sync::Arc;
use std::time::Instant;

use driftline_runtime::{Device, HostBuffer};
use driftline_tpc::Member;
use driftline_track::Trajectory;

use super::digits::{Digits, Store};
use super::lists::Lists;
use super::pack::Packed;
use super::tpc::Packer;
use super::{Frame, Inputs, Kind, Origin, cells, compressed, o2};
use crate::setup::Setup;
use crate::{Error, Step};

/// A frame that is read and checked, which needs no device.
pub(crate) struct Decoded {
    pub(super) origin: Origin,
    pub(super) packer: Packer,
    pub(super) digits: Option<(Store, Vec<Packed<Digits>>)>,
    pub(super) tracks: Vec<Vec<Trajectory>>,
    pub(super) cells: Vec<Vec<driftline_calo::Row>>,
    /// None if it is the detector file's.
    pub(super) cell_geometry: Option<driftline_calo::Geometry>,
    pub(super) cluster_lists: Option<Lists>,
    pub(super) hit_lists: Option<Lists>,
}

impl Decoded {
    pub(crate) fn pin(mut self, setup: Arc<Setup>) -> Result<Frame, Error> {
        let (start, device) = (Instant::now(), &setup.device);
        let of_pages = self.origin.tables.iter_mut().find(|table| table.source.dialect.is_pages());
        let pages = of_pages
            .map(|table| o2::pin(table, setup.device_for(Step::Clusters), &setup.config))
            .transpose()?;
        let (detector, events) = (&setup.config.detector, self.origin.events.as_deref());
        let table = self.origin.tpc_table().filter(|table| table.source.is_compressed());
        let inputs = Inputs {
            compressed: table
                .map(|table| compressed::pin(device, table.source.path(), detector, events))
                .transpose()?,
            pages,
            tpc: self.tpc(device).map_err(|error| self.origin.explain_tpc(error))?,
            silicon: self.silicon(device).map_err(|error| self.origin.explain_silicon(error))?,
            trd: self.trd(device)?,
            cells: self
                .origin
                .table(Kind::Cells)
                .map(|_| cells::pin(&setup, self.cell_geometry.as_ref(), &self.cells))
                .transpose()?,
            tracks: self.tracks(device)?,
        };
        self.origin.load_seconds += start.elapsed().as_secs_f64();
        Ok(Frame { inputs: Arc::new(inputs), setup, origin: Arc::new(self.origin) })
    }

    fn events(&self) -> Option<u32> {
        self.origin.events.as_ref().map(|events| events.len() as u32)
    }

    fn tpc(&mut self, device: &Device) -> Result<Option<driftline_tpc::Input>, driftline_tpc::Error> {
        let (events, origin) = (self.events(), &mut self.origin);
        let table = origin
            .tpc_table()
            .filter(|table| !table.source.is_compressed() && !table.source.dialect.is_pages());
        let mut input = match (self.digits.take(), table.map(|table| table.source.kind)) {
            (Some((store, batches)), _) => store.pin(device, &self.packer, &batches, events)?,
            (None, Some(Kind::Points)) => driftline_tpc::Input::points(device, &origin.points, events)?,
            (None, Some(_)) => driftline_tpc::Input::clusters(device, &origin.clusters, events)?,
            (None, None) => return Ok(None),
        };
        if let Some(names) = origin.digit_names {
            input.name_digits(names);
        }
        let Some(Lists { track_ids, starts, members }) = self.cluster_lists.take() else {
            return Ok(Some(input));
        };
        origin.tpc_track_ids = Some(track_ids);
        let members = members.iter().map(|member| Member { cluster: member.row, leg: member.leg }).collect();
        let has_legs = origin.table(Kind::ClusterLists).is_some_and(|table| table.source.has("leg"));
        Ok(Some(input.with_lists(starts, members, has_legs)))
    }

    fn silicon(&mut self, device: &Device) -> Result<Option<driftline_its::Input>, driftline_its::Error> {
        let Some(table) = self.origin.table(Kind::Hits) else { return Ok(None) };
        // Events are triggered, whatever their readout frames.
        let (events, framed) =
            (self.events().unwrap_or(1), table.source.reads("rof") && self.events().is_none());
        let input = driftline_its::Input::new(device, &self.origin.hits, events, framed)?;
        let Some(Lists { track_ids, starts, members }) = self.hit_lists.take() else {
            return Ok(Some(input));
        };
        self.origin.its_track_ids = Some(track_ids);
        Ok(Some(input.with_lists(starts, members.iter().map(|member| member.row).collect())))
    }

    fn trd(&self, device: &Device) -> Result<Option<driftline_trd::Input>, Error> {
        let input = |_| driftline_trd::Input::new(device, &self.origin.tracklets);
        Ok(self.origin.table(Kind::Tracklets).map(input).transpose()?)
    }

    fn tracks(&self, device: &Device) -> Result<Option<Arc<HostBuffer<Trajectory>>>, Error> {
        let Some(table) = self.origin.table(Kind::Tracks) else { return Ok(None) };
        let mut pinned = device.host_buffer(table.rows() as usize)?;
        pinned.iter_mut().zip(self.tracks.iter().flatten()).for_each(|(to, from)| *to = *from);
        Ok(Some(pinned.into()))
    }
}
