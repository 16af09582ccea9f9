//! Gets at the bytes of a model and of its external weights.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path};

use prost::Message;

use crate::error::{Error, Result, refuse, require, shown};
use crate::limits::FILE_BYTES;
use crate::messages::{Entry, Model};
use crate::survey;

pub fn read(file: &Path) -> Result<Vec<u8>> {
    read_part(file, 0, FILE_BYTES.check(length_of(file)?)?)
}

fn length_of(file: &Path) -> Result<usize> {
    let metadata = file.metadata().map_err(Error::of)?;
    require!(metadata.is_file(), "this is not a regular file");
    Ok(usize::try_from(metadata.len()).unwrap_or(usize::MAX))
}

fn read_part(file: &Path, offset: usize, length: usize) -> Result<Vec<u8>> {
    require!(offset.saturating_add(length) <= length_of(file)?, "the file is cut short");
    let mut file = File::open(file).map_err(Error::of)?;
    let mut bytes = vec![0; length];
    file.seek(SeekFrom::Start(offset as u64)).and_then(|_| file.read_exact(&mut bytes)).map_err(Error::of)?;
    Ok(bytes)
}

pub fn decode(bytes: &[u8]) -> Result<Model> {
    FILE_BYTES.check(bytes.len())?;
    require!(!bytes.is_empty(), "the file is empty");
    let decoded = survey::check(bytes).and_then(|()| {
        Model::decode(bytes)
            .map_err(|cause| Error::of(cause).at("this is not an ONNX file, or a damaged one"))
    });
    match (decoded, other_format(bytes)) {
        (Ok(model), _) if model.graph.is_some() => Ok(model),
        (_, Some(format)) => refuse!("this is not an ONNX file but {format}"),
        (Ok(_), None) => refuse!("the file holds no graph: it is cut short, or is not an ONNX file"),
        (Err(error), None) => Err(error),
    }
}

fn other_format(bytes: &[u8]) -> Option<&'static str> {
    let is_text = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    match bytes {
        _ if bytes.starts_with(b"version https://git-lfs") => Some("a Git LFS pointer: run `git lfs pull`"),
        [b'P', b'K', 3, 4, ..] => Some("a zip archive, such as torch.save writes: use torch.onnx.export"),
        [0x80, 2..=5, ..] => Some("a Python pickle: export the model to ONNX"),
        _ if bytes.iter().take(256).all(is_text) => Some("text"),
        _ => None,
    }
}

/// The `length` bytes of the tensor that `entries` locate.
pub fn read_external(folder: Option<&Path>, entries: &[Entry], length: usize) -> Result<Vec<u8>> {
    let entry = |key| entries.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str());
    let number = |key, default| match entry(key).map_or(Ok(default), str::parse::<usize>) {
        Ok(number) => Ok(number),
        Err(cause) => Err(Error::of(cause).at(key)),
    };
    let Some(location) = entry("location") else { refuse!("its external data has no location") };
    let read = || {
        let Some(folder) = folder else { refuse!("it can be found only when the model is read from a file") };
        let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        require!(
            Path::new(location).components().all(descends),
            "it is not a path inside the model's folder"
        );
        let folder = folder.canonicalize().map_err(Error::of)?;
        let file = folder.join(location).canonicalize().map_err(Error::of)?;
        require!(file.starts_with(&folder), "it links to a file that is not inside the model's folder");
        let stated = number("length", length)?;
        require!(stated == length, "it has {stated} bytes where the shape needs {length}");
        read_part(&file, number("offset", 0)?, length)
    };
    read().map_err(|error| error.at(format_args!("external data `{}`", shown(location))))
}
