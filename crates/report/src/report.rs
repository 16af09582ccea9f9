//! A result's figures, scores and display.

use std::path::Path;

use driftline_detector::Detector;
use driftline_io::{Error, Tables};
use serde::Serialize;
use serde_json::Value;

use crate::figures::Figures;
use crate::read::{Found, Hits, Positions, SILICON, TPC, Table, named};
use crate::sample::Sampled;
use crate::scene::Scene;
use crate::{Cuts, Format, Result, Scores, page};

const FORMAT: Format = Format { format: "driftline-report", format_version: 1 };
/// Of each kind of track, the lost particles that the page lists.
const MOST_LOST: usize = 1000;

/// What a report is made from.
pub struct Sources<'a> {
    /// The tracks, and whatever else was found.
    pub result: &'a Tables,
    /// The hits that the result lacks.
    pub frame: Option<&'a Tables>,
    /// The labels and particles; it serves as a frame too.
    pub truth: Option<&'a Tables>,
    /// For the scores.
    pub cuts: Cuts,
    /// Without it, clusters cannot be drawn.
    pub detector: Option<&'a Detector>,
    /// The content of `summary.json`, or null.
    pub summary: Value,
}

/// The figures of one result.
pub struct Report {
    detector: Option<String>,
    summary: Value,
    notes: Vec<String>,
    figures: Figures,
    scores: Option<Scores>,
    scene: Scene,
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    format: Format,
    detector: Option<&'a str>,
    summary: &'a Value,
    notes: &'a [String],
    sampled: &'a Sampled,
    figures: &'a Figures,
    scores: Option<&'a Scores>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scene: Option<&'a Scene>,
}

impl Report {
    /// Reads the tables, and keeps only what it shows of them.
    pub fn new(Sources { result, frame, truth, cuts, detector, summary }: Sources) -> Result<Self> {
        let mut notes = Vec::new();
        let has_tracks = result.locate(TPC.lists)?.or(result.locate(SILICON.lists)?).is_some();
        if truth.is_some() && !has_tracks {
            notes.push("The result has no tracks to score against the truth.".into());
        }
        let judged = truth.filter(|_| has_tracks);
        // Scoring needs the most memory, so nothing else is held meanwhile.
        let (scores, verdicts) = judged.map(|truth| cuts.judge(result, truth)).transpose()?.unzip();
        let source = frame_of_cells(&summary).filter(|_| frame.is_none());
        let frames = frame.into_iter().chain(truth).chain(&source).map(|frame| named(frame, result));
        let frames = frames.collect::<Result<Vec<_>>>()?;
        let found = Found::read(result, &Vec::from_iter(&frames), detector, &mut notes)?;
        if found.is_empty() && summary.is_null() && scores.is_none() {
            let cause = format!("holds no table of a result (found: {})", result.names()?.join(", "));
            return Err(Error::new(result.label(), cause));
        }
        let has_clusters = matches!(found.tpc.hits, Some(Hits { positions: Positions::Clusters(_), .. }));
        if has_clusters && !detector.is_some_and(Detector::has_tpc) {
            notes.push("Clusters cannot be drawn without the detector.".into());
        }
        Ok(Self {
            detector: detector.map(|detector| detector.name.clone()),
            figures: Figures::new(&found),
            scene: Scene::new(&found, detector, &verdicts.unwrap_or_default()),
            summary,
            notes,
            scores,
        })
    }

    /// The figures and scores, without the display's tracks.
    pub fn json(&self) -> String {
        self.document(self.scores.as_ref(), None) + "\n"
    }

    /// One page that needs no other file and no network.
    pub fn html(&self) -> String {
        let scores = self.scores.as_ref().map(|scores| scores.abridged(MOST_LOST));
        page::with_data(&self.document(scores.as_ref(), Some(&self.scene)))
    }

    fn document(&self, scores: Option<&Scores>, scene: Option<&Scene>) -> String {
        let Self { detector, summary, notes, figures, .. } = self;
        let (detector, sampled) = (detector.as_deref(), &self.scene.sampled);
        let document = Document { format: FORMAT, detector, summary, notes, sampled, figures, scores, scene };
        serde_json::to_string(&document).expect("all keys are text")
    }
}

/// A result does not repeat its calorimeter's cells. This is the folder that it took them from, if that still has
/// as many.
fn frame_of_cells(summary: &Value) -> Option<Tables> {
    let rows = summary["inputs"]["calo_cells"].as_u64()?;
    let frame = Tables::at(&Path::new(".").join(Path::new(summary["input"].as_str()?).parent()?)).ok()?;
    let cells = Table::open(&frame, "calo_cells").ok()??.numbers(["cell_id"], |_| ()).ok()?;
    (cells.len() as u64 == rows).then_some(frame)
}
