//! Which tables of a folder, a file or memory are reconstructed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use driftline_detector::Detector;
use driftline_io::{Error, Reader, Tables, find_table, is_root, table_name};
use driftline_runtime::Registered;

use super::kind::{CLUSTER_DETAILS, Dialect, Kind};
use super::source::{Source, open, open_in};
use super::{compressed, foreign, o2, slips};
use crate::stored::{FORMAT, SUMMARY_FILE, points_behind};
use crate::{Config, Plan, Step};

/// Names of a table of tracks alone, the most complete first.
const TRACK_TABLES: [&str; 2] = ["tracks", "its_tracks"];

/// The tables of a frame that can be used, of which only the headers have been read.
pub(crate) struct Contents {
    pub(crate) sources: Vec<Source>,
    pub(super) warnings: Vec<String>,
    pub(super) seconds: f64,
}

impl Contents {
    pub(crate) fn find(path: &Path, config: &Config) -> Result<Self, Error> {
        let is_plain = config.mapping.recipes.is_empty() && !is_root(path);
        match fs::metadata(path).map_err(|cause| Error::new(path, cause))?.is_dir() {
            false if is_plain => Self::new(path, config, |contents| contents.add_file(path, config)),
            _ => Self::among(&Tables::at(path)?, config),
        }
    }

    pub(crate) fn among(tables: &Tables, config: &Config) -> Result<Self, Error> {
        Self::after(None, tables, config)
    }

    pub(crate) fn with_pages(pieces: &[Registered], tables: &Tables, config: &Config) -> Result<Self, Error> {
        Self::after(Some(o2::of_memory(pieces)), tables, config)
    }

    fn after(pages: Option<Source>, tables: &Tables, config: &Config) -> Result<Self, Error> {
        let tables = &config.mapping.apply(tables.clone());
        Self::new(tables.label(), config, |contents| {
            contents.sources.extend(pages);
            contents.add_tables(tables, config)?;
            contents.warnings.extend(slips::of_tables(tables, &contents.sources)?);
            contents.drop_undescribed(config)?;
            if config.tables.use_lists || config.refit_notes.is_some() {
                contents.add_lists(tables, config.refit_notes.is_some())?;
            }
            Ok(())
        })
    }

    fn new(
        path: &Path,
        config: &Config,
        fill: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let start = Instant::now();
        let mut contents = Self { sources: Vec::new(), warnings: Vec::new(), seconds: 0.0 };
        fill(&mut contents)?;
        contents.warnings.extend(contents.sources.iter().find_map(slips::of_events));
        contents.warnings.extend_from_slice(&config.overruled);
        if let Some(notes) = &config.refit_notes {
            if !contents.has(Kind::ClusterLists) && !contents.has(Kind::HitLists) {
                let cause =
                    "nothing to refit: it needs tpc_track_clusters or its_track_hits, beside their hits";
                return Err(Error::new(path, cause));
            }
            contents.warnings.extend_from_slice(notes);
        }
        contents.seconds = start.elapsed().as_secs_f64();
        Ok(contents)
    }

    /// Plans `steps`, and lets go of the tables that they do not need.
    pub(crate) fn plan(&mut self, config: &Config, steps: &[Step]) -> Result<Plan, crate::Error> {
        let plan = Plan::new(&self.sources.iter().collect::<Vec<_>>(), config, steps)?;
        self.sources.retain(|source| plan.reads(source.kind));
        Ok(plan)
    }

    fn has(&self, kind: Kind) -> bool {
        self.sources.iter().any(|source| source.kind == kind)
    }

    fn add(&mut self, kind: Kind, tables: &Tables) -> Result<(), Error> {
        self.sources.push(Source::own(kind, open_in(tables, kind.table())?));
        Ok(())
    }

    fn leave(&mut self, file: &Path, why: &str) {
        self.warnings.push(format!("{} was not used, as {why}", file.display()));
    }

    fn add_tables(&mut self, tables: &Tables, config: &Config) -> Result<(), Error> {
        let is_refit = config.refit_notes.is_some();
        // Lists name clusters, so a refit does not go back to the digits.
        for kind in Kind::SIGNALS.into_iter().filter(|&kind| !(is_refit && kind == Kind::Digits)) {
            let Some(file) = tables.locate(kind.table())? else { continue };
            match self.sources.first().filter(|_| Kind::TPC.contains(&kind)) {
                Some(rawer) => self.leave(&file, &format!("the frame has {}", rawer.kind.table())),
                None => self.add(kind, tables)?,
            }
        }
        tables.folder().map_or(Ok(()), |folder| self.add_other_files(folder, config))?;
        for name in TRACK_TABLES {
            if self.sources.is_empty() && tables.locate(name)?.is_some() {
                let own = |reader| Source::own(Kind::Tracks, reader);
                self.sources.push(foreign::of_file(open_in(tables, name)?)?.unwrap_or_else(own));
            }
        }
        let names = tables.names()?;
        match (tables.folder(), &names[..]) {
            (Some(folder), _) => self.add_foreign_events(folder, is_refit)?,
            (None, [only]) if self.sources.is_empty() => self.add_unnamed(open_in(tables, only)?, config)?,
            (None, _) => {}
        }
        for kind in [Kind::CellGeometry, Kind::CellNeighbours] {
            if self.has(Kind::Cells) && tables.locate(kind.table())?.is_some() {
                self.add(kind, tables)?;
            }
        }
        if self.sources.is_empty() {
            let more = match tables.folder() {
                Some(_) => ", as .parquet, .csv or .csv.gz, and no TrackML or ACTS events".to_owned(),
                None => format!(" (found: {}); a mapping can name others", names.join(", ")),
            };
            let cause = "no table to reconstruct: tpc_digits, tpc_clusters, tpc_points, its_hits, calo_cells or tracks";
            return Err(Error::new(tables.label(), format!("{cause}{more}")));
        }
        Ok(())
    }

    /// What a folder has of the TPC that is no table of its own.
    fn add_other_files(&mut self, folder: &Path, config: &Config) -> Result<(), Error> {
        let is_refit = config.refit_notes.is_some();
        if !is_refit
            && !self.has(Kind::Digits)
            && let Some(source) = o2::of_folder(folder, config)?
        {
            self.add_if_rawer(source);
        }
        let file = folder.join(compressed::FILE_NAME);
        if file.is_file() && !Kind::TPC.into_iter().any(|kind| self.has(kind)) {
            self.sources.insert(0, compressed::source(&file)?);
        }
        if is_refit && self.sources.is_empty() && find_table(folder, Kind::ClusterLists.table())?.is_some() {
            self.add_points_behind(folder)?;
        }
        Ok(())
    }

    fn add_foreign_events(&mut self, folder: &Path, is_refit: bool) -> Result<(), Error> {
        if self.sources.is_empty() {
            self.sources.extend(foreign::of_folder(folder)?);
        } else if !is_refit
            && self.sources.iter().all(|source| FORMAT.wrote(source.path()))
            && let Ok(Some(events)) = foreign::of_folder(folder)
            && events.kind == Kind::Hits
        {
            // Results that were written among another program's events do not hide them.
            self.sources = vec![events];
        }
        Ok(())
    }

    /// The TPC's table, if there is one, comes first.
    fn add_if_rawer(&mut self, mut source: Source) {
        match self.sources.first_mut().filter(|first| Kind::TPC.contains(&first.kind)) {
            Some(first) => {
                if source.kind < first.kind {
                    std::mem::swap(first, &mut source);
                }
                let why = format!("the frame has {}", first.path().display());
                self.leave(source.path(), &why);
            }
            None => self.sources.insert(0, source),
        }
    }

    /// The first version did not repeat the points in its results.
    fn add_points_behind(&mut self, result: &Path) -> Result<(), Error> {
        let (file, rows) = points_behind(result)?;
        let reader = open(&file)?;
        let found: u64 = reader.read(&["x"], &|_| {}, |batch| Ok(batch.rows() as u64))?.iter().sum();
        if found != rows {
            return Err(Error::new(
                &file,
                format!("has {found} rows, but had {rows} when the result was made"),
            ));
        }
        self.warnings.push(format!("the result holds no points; they were read from {}", file.display()));
        self.sources.push(Source::own(Kind::Points, reader));
        Ok(())
    }

    fn add_file(&mut self, file: &Path, config: &Config) -> Result<(), Error> {
        if compressed::is_compressed(file) {
            self.sources.push(compressed::source(file)?);
            return self.drop_undescribed(config);
        }
        let name = table_name(file).unwrap_or_default();
        if [Kind::CellGeometry, Kind::CellNeighbours].iter().any(|kind| kind.table() == name) {
            return Err(Error::new(
                file,
                "only describes a calorimeter; give the folder that has it and calo_cells",
            ));
        }
        match (o2::of_file(file, config)?, Kind::SIGNALS.into_iter().find(|kind| kind.table() == name)) {
            (Some(source), _) => self.sources.push(source),
            (None, Some(kind)) => self.sources.push(Source::own(kind, open(file)?)),
            (None, None) => self.add_unnamed(open(file)?, config)?,
        }
        if let Some(conditions) = Some(file.with_file_name("frame.json")).filter(|file| file.exists()) {
            self.leave(&conditions, "the input is a file, not its folder");
        }
        self.drop_undescribed(config)
    }

    /// A table whose name does not tell what it holds.
    fn add_unnamed(&mut self, reader: Reader, config: &Config) -> Result<(), Error> {
        let source = match foreign::of_file(reader)? {
            Ok(source) => source,
            Err(reader) => Source::own(self.by_columns(&reader, &config.detector)?, reader),
        };
        self.sources.push(source);
        Ok(())
    }

    fn by_columns(&mut self, reader: &Reader, detector: &Detector) -> Result<Kind, Error> {
        let has_any = |columns: &[&str]| columns.iter().any(|column| reader.has(column));
        let is_hinted = |kind: &Kind| match kind {
            // Digits whose `adc` is misnamed must not pass for clusters, nor tracks for points.
            Kind::Clusters => has_any(&CLUSTER_DETAILS),
            Kind::Hits => !detector.has_tpc() || has_any(&["rof", "sigma_u", "sigma_v"]),
            _ => true,
        };
        let fits = |kind: &Kind| match kind {
            Kind::Tracks => has_any(&["cov_u_u", "cov_slope_x_slope_x"]),
            _ => kind.columns(Dialect::Own).needed.iter().all(|column| reader.has(column)),
        };
        let kinds = [
            Kind::Digits,
            Kind::Clusters,
            Kind::Tracks,
            Kind::Tracklets,
            Kind::Hits,
            Kind::Points,
            Kind::Cells,
        ];
        let Some(kind) = kinds.into_iter().filter(is_hinted).find(fits) else {
            let cause = format!(
                "the columns ({}) are not those of digits (sector, row, pad, time, adc), of clusters \
                 (sector, row, pad, time, q_tot), of points or hits (x, y, z), of cells (cell_id, energy) or of tracks; a mapping can name others",
                reader.describe_columns()
            );
            return Err(Error::new(reader.path(), cause));
        };
        if kind == Kind::Points && detector.has_silicon() && has_any(&["layer", "hit_id"]) {
            let file = reader.path().display();
            self.warnings.push(format!("{file} was read as tpc_points; name it its_hits if it is silicon's"));
        }
        Ok(kind)
    }

    /// Lets go of the tables that the detector file gives no use for, unless none would be left.
    fn drop_undescribed(&mut self, config: &Config) -> Result<(), Error> {
        let detector = &config.detector;
        let has_tpc_tracks = detector.has_tpc() && Kind::TPC.into_iter().any(|kind| self.has(kind));
        let without_cells = match (self.has(Kind::CellGeometry), self.has(Kind::CellNeighbours)) {
            (true, false) => Some("calo_geometry needs calo_neighbours beside it".to_owned()),
            (false, _) if !detector.has_calorimeter() => Some(format!(
                "there is no calo_geometry, and the detector `{}` has no [[calorimeter.layers]]",
                detector.name
            )),
            _ => None,
        };
        let why_not = |source: &Source| match source.kind.part_missing_from(detector) {
            Some(part) => Some(format!("the detector `{}` has no {part}", detector.name)),
            None if source.kind == Kind::Tracklets && !has_tpc_tracks => {
                Some("tracklets need the TPC's tracks".to_owned())
            }
            None if Kind::CALO.contains(&source.kind) => without_cells.clone(),
            None => None,
        };
        let mut dropped: Vec<(PathBuf, String)> = Vec::new();
        // One tree may hold several tables.
        let label = |source: &Source| match config.mapping.recipes.contains_key(source.kind.table()) {
            true => format!("{} from {}", source.kind.table(), source.path().display()).into(),
            false => source.path().to_owned(),
        };
        self.sources.retain(|source| why_not(source).map(|why| dropped.push((label(source), why))).is_none());
        if let (true, Some((file, why))) = (self.sources.is_empty(), dropped.first()) {
            return Err(Error::new(file, format!("cannot be used, as {why}")));
        }
        dropped.iter().for_each(|(file, why)| self.leave(file, why));
        Ok(())
    }

    fn add_lists(&mut self, tables: &Tables, is_refit: bool) -> Result<(), Error> {
        let has_results = tables.folder().is_some_and(|folder| folder.join(SUMMARY_FILE).exists());
        for (kind, of) in [(Kind::ClusterLists, &Kind::TPC[..]), (Kind::HitLists, &[Kind::Hits])] {
            let Some(file) = tables.locate(kind.table())? else { continue };
            let hits = self.sources.iter().find(|source| of.contains(&source.kind));
            // Results that share their frame's folder are not its input.
            let is_output =
                hits.is_some_and(|hits| has_results && FORMAT.wrote(&file) && !FORMAT.wrote(hits.path()));
            match hits.map(|hits| hits.kind) {
                _ if is_output && !is_refit => {}
                None => self.leave(&file, "there are no hits for it"),
                Some(Kind::Digits) => self.leave(&file, "the frame has tpc_digits"),
                Some(_) if hits.is_some_and(Source::is_compressed) => {
                    self.leave(&file, "compressed clusters have no ids");
                }
                Some(_) => self.add(kind, tables)?,
            }
        }
        Ok(())
    }
}
