//! The cluster finder's neural network: its files, and the windows on which one is trained.

mod labels;
mod truth;
mod windows;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, Path, PathBuf};

use driftline_io::Error;
use driftline_onnx::Model;
use driftline_tpc::{ClusterNetwork, PeakWindow};

pub use self::windows::{WindowSize, WrittenWindows};
use crate::Config;

/// Names the network that ships, for the preset of this name.
const BUILT_IN: &str = "builtin";
const BUILT_IN_DETECTOR: &str = "alice";
const BUILT_IN_FILE: &[u8] = include_bytes!("../../networks/alice.onnx");
/// Takes back a network that an earlier layer of settings named.
const NO_NETWORK: &str = "none";
/// The key in a model's metadata for a window that is no cube.
const WINDOW_KEY: &str = "window";

/// A comma parts two names only after a whole one, so that a folder may have one.
fn names(setting: &str) -> Vec<&str> {
    let (mut names, mut start) = (Vec::new(), 0);
    for (at, _) in setting.match_indices(',') {
        let name = setting[start..at].trim();
        if name.eq_ignore_ascii_case(BUILT_IN) || name.to_ascii_lowercase().ends_with(".onnx") {
            names.push(name);
            start = at + 1;
        }
    }
    names.extend(Some(setting[start..].trim()).filter(|name| !name.is_empty()));
    names
}

/// Takes the setting's relative paths to start at `folder`.
pub(crate) fn resolve(setting: &mut Option<String>, folder: &Path) {
    let whole = |name: &str| {
        if name.eq_ignore_ascii_case(BUILT_IN) {
            return BUILT_IN.to_owned();
        }
        path::absolute(folder.join(name)).unwrap_or_else(|_| PathBuf::from(name)).display().to_string()
    };
    let named = setting.take().filter(|text| !text.is_empty() && !text.eq_ignore_ascii_case(NO_NETWORK));
    *setting = named.map(|text| Vec::from_iter(names(&text).into_iter().map(whole)).join(","));
}

/// The network that the settings name, if any.
pub(crate) fn read(config: &Config) -> Result<Option<ClusterNetwork>, Error> {
    let mut whole: Option<ClusterNetwork> = None;
    for name in config.tpc.clusters.network.as_deref().map(names).unwrap_or_default() {
        let refuse = |cause: String| Error::new(Path::new(name), format!("as clusters.network: {cause}"));
        let model = if name == BUILT_IN { Model::parse(BUILT_IN_FILE) } else { Model::read(Path::new(name)) };
        let part = model.map_err(|error| error.to_string()).and_then(interpret).map_err(refuse)?;
        whole = Some(match whole {
            Some(earlier) => join(earlier, part).map_err(refuse)?,
            None => part,
        });
    }
    Ok(whole)
}

/// A hash of what the files compute; empty if there are none, or `read` has something to say.
pub(crate) fn fingerprint(config: &Config) -> String {
    read(config).ok().flatten().map_or(String::new(), |model| {
        let mut hasher = DefaultHasher::new();
        format!("{model:?}").hash(&mut hasher);
        hasher.finish().to_string()
    })
}

/// What a user should know of the network with which clusters were found.
pub(crate) fn doubt(config: &Config) -> Option<String> {
    let is_built_in =
        config.tpc.clusters.network.as_deref().is_some_and(|text| names(text).contains(&BUILT_IN));
    (is_built_in && config.detector.name != BUILT_IN_DETECTOR).then(|| {
        format!("the built-in network was trained for `{BUILT_IN_DETECTOR}`, and may reject another detector's clusters")
    })
}

fn window_of(model: &Model) -> Result<PeakWindow, String> {
    let (inputs, shape) = (model.network.inputs, &model.input_shape);
    if let Some(text) = model.metadata.get(WINDOW_KEY) {
        let WindowSize(window) =
            text.parse().map_err(|cause| format!("its metadata `{WINDOW_KEY}`: {cause}"))?;
        let wrong =
            || format!("its input has the shape {shape:?}, but its window of {text} has {}", window.inputs());
        return (window.inputs() == inputs).then_some(window).ok_or_else(wrong);
    }
    let cubes =
        (1..=PeakWindow::MAX_SIZE).step_by(2).map(|size| PeakWindow { rows: size, pads: size, bins: size });
    cubes.into_iter().find(|cube| cube.inputs() == inputs).ok_or_else(|| {
        format!(
            "its input has the shape {shape:?} after the batch axis, but must be a window's cells and 3 more, such \
             as [346] for 7 x 7 x 7; a window that is no cube needs the metadata `{WINDOW_KEY}`, such as `3,7,7`"
        )
    })
}

/// Tells the classifier from the regressor by the widths of the outputs.
fn interpret(model: Model) -> Result<ClusterNetwork, String> {
    let (logit_at, shape_at) = match model.output_widths[..] {
        [1] => (Some(0), None),
        [5 | 7] => (None, Some(0)),
        [6 | 8] | [1, 5 | 7] => (Some(0), Some(1)),
        [width @ (5 | 7), 1] => (Some(width), Some(0)),
        _ => {
            return Err(format!(
                "its outputs have the widths {:?}, but a classifier has 1, a regressor 5 or 7, and both 6 or 8",
                model.output_widths
            ));
        }
    };
    Ok(ClusterNetwork { window: window_of(&model)?, network: model.network, logit_at, shape_at })
}

fn join(first: ClusterNetwork, second: ClusterNetwork) -> Result<ClusterNetwork, String> {
    if first.window != second.window {
        let [own, other] = [second.window, first.window].map(WindowSize);
        return Err(format!("its window is {own}, but that of the file before it is {other}"));
    }
    let shift = first.network.outputs.len() as u32;
    let either = |first: Option<u32>, second: Option<u32>, what| match (first, second) {
        (Some(_), Some(_)) => Err(format!("it is a {what}, and so is the file before it")),
        _ => Ok(first.or(second.map(|at| at + shift))),
    };
    Ok(ClusterNetwork {
        window: first.window,
        logit_at: either(first.logit_at, second.logit_at, "classifier")?,
        shape_at: either(first.shape_at, second.shape_at, "regressor")?,
        network: first.network.beside(second.network),
    })
}
