//! Counts a file's fields before they are decoded, since two bytes of it can become hundreds in memory.

use crate::error::{Error, Result, refuse};
use crate::limits::{ENTRIES, INTEGERS};

#[derive(Clone, Copy)]
enum Content {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
    Port,
    Type,
    TensorType,
    Shape,
    Integers,
    Other,
}

impl Content {
    fn of_field(self, field: usize) -> Self {
        match (self, field) {
            (Self::Model, 7) => Self::Graph,
            (Self::Graph, 1) => Self::Node,
            (Self::Graph | Self::Attribute, 5) => Self::Tensor,
            (Self::Graph, 11 | 12) => Self::Port,
            (Self::Node, 5) => Self::Attribute,
            (Self::Port, 2) => Self::Type,
            (Self::Type, 1) => Self::TensorType,
            (Self::TensorType, 2) => Self::Shape,
            (Self::Attribute, 8) | (Self::Tensor, 1 | 5 | 7) => Self::Integers,
            _ => Self::Other,
        }
    }
}

const DAMAGED: &str = "this is not an ONNX file, or a damaged one";
const CUT_SHORT: &str = "the file is cut short, or is not an ONNX file";

pub fn check(bytes: &[u8]) -> Result<()> {
    Counts::default().add(bytes, Content::Model)
}

#[derive(Default)]
struct Counts {
    entries: usize,
    integers: usize,
}

impl Counts {
    fn add(&mut self, mut bytes: &[u8], content: Content) -> Result<()> {
        let overrun = || Error::of(if matches!(content, Content::Model) { CUT_SHORT } else { DAMAGED });
        let varint = |bytes: &mut &[u8]| prost::decode_length_delimiter(bytes).map_err(|_| overrun());
        while !bytes.is_empty() {
            let key = varint(&mut bytes)?;
            let (field, wire_type) = (key >> 3, key & 7);
            let length = match wire_type {
                _ if field == 0 => refuse!("{DAMAGED}"),
                0 => bytes.iter().position(|&byte| byte < 0x80).ok_or_else(overrun)? + 1,
                1 => 8,
                2 => varint(&mut bytes)?,
                5 => 4,
                _ => refuse!("{DAMAGED}"),
            };
            let body = bytes.split_off(..length).ok_or_else(overrun)?;
            self.entries = ENTRIES.check(self.entries + usize::from(wire_type == 2))?;
            match content.of_field(field) {
                Content::Other => {}
                Content::Integers => {
                    let last_bytes = body.iter().filter(|&&byte| byte < 0x80).count();
                    self.integers = INTEGERS.check(self.integers + last_bytes)?;
                }
                message => self.add(body, message)?,
            }
        }
        Ok(())
    }
}
