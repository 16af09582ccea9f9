//! Operators that slide a window over one to three axes.

use driftline_network::{PADDING, Sum};

use crate::array::{Array, Value, lengths};
use crate::builder::{Builder, Draft};
use crate::error::{Result, refuse, require, shown};
use crate::limits::{TAPS, VALUES};
use crate::node::Node;

/// The course of a window along one axis.
struct Course {
    length: usize,
    size: usize,
    stride: usize,
    dilation: usize,
    padding_before: usize,
    positions: usize,
}

impl Course {
    fn index(&self, position: usize, tap: usize) -> Option<usize> {
        let padded = position * self.stride + tap * self.dilation;
        padded.checked_sub(self.padding_before).filter(|&index| index < self.length)
    }
}

/// A list of `count` entries from `least` on.
fn bounded_list(node: &Node, name: &str, count: usize, least: usize) -> Result<Vec<usize>> {
    let Some(list) = node.integers(name)? else { return Ok(vec![least; count]) };
    require!(list.len() == count, "`{name}` has {} entries, and must have {count}", list.len());
    let fits = list.iter().all(|entry| (least as i64..=VALUES.most as i64).contains(entry));
    require!(fits, "`{name}` = {list:?} is not supported");
    lengths(list)
}

fn courses(node: &Node, space: &[usize], sizes: &[usize]) -> Result<Vec<Course>> {
    node.only("ceil_mode", 0)?;
    let rank = space.len();
    let (strides, dilations) =
        (bounded_list(node, "strides", rank, 1)?, bounded_list(node, "dilations", rank, 1)?);
    let pads = bounded_list(node, "pads", 2 * rank, 0)?;
    let course = |axis: usize| {
        let (length, size, stride, dilation) = (space[axis], sizes[axis], strides[axis], dilations[axis]);
        let reach = (size - 1) * dilation + 1;
        let same = ((length.div_ceil(stride) - 1) * stride + reach).saturating_sub(length);
        let (padding_before, padding) = match node.text("auto_pad")?.unwrap_or(b"NOTSET") {
            b"NOTSET" => (pads[axis], pads[axis] + pads[rank + axis]),
            b"VALID" => (0, 0),
            b"SAME_UPPER" => (same / 2, same),
            b"SAME_LOWER" => (same.div_ceil(2), same),
            other => refuse!("`auto_pad` = {} is not supported", shown(&String::from_utf8_lossy(other))),
        };
        require!(
            reach <= length + padding,
            "a window of {reach} does not fit an axis of {}",
            length + padding
        );
        let positions = (length + padding - reach) / stride + 1;
        Ok(Course { length, size, stride, dilation, padding_before, positions })
    };
    (0..rank).map(course).collect()
}

/// All the windows over a node's first input.
struct Windows {
    /// The numbers of the input's values.
    values: Vec<u32>,
    channels: usize,
    /// The positions along each axis.
    space: Vec<usize>,
    /// The taps of a window in one channel.
    size: usize,
    /// For each position and tap, its index in a channel, or `PADDING`.
    indices: Vec<u32>,
}

impl Windows {
    fn new(node: &Node, builder: &mut Builder, sizes: Option<&[usize]>) -> Result<Self> {
        let Array { shape, items } = node.sample(0)?;
        let ([1, channels, space @ ..], 3..=5) = (&shape[..], shape.len()) else {
            refuse!("the shape {shape:?} is not batch, channel and one to three more axes")
        };
        let stated = bounded_list(node, "kernel_shape", space.len(), 1)?;
        let sizes = match (sizes, node.integers("kernel_shape")?) {
            (None, None) => refuse!("`kernel_shape` is missing"),
            (Some(sizes), None) if sizes.len() == space.len() => sizes,
            (Some(sizes), _) if sizes != stated => refuse!("the weights' window {sizes:?} does not fit"),
            _ => &stated,
        };
        let courses = courses(node, space, sizes)?;
        let space: Vec<_> = courses.iter().map(|course| course.positions).collect();
        let (positions, size) = (VALUES.size(&space)?, TAPS.size(sizes)?);
        TAPS.size(&[*channels, positions, size])?;
        builder.budget.spend::<usize>(positions * size)?;
        let index = |mut position: usize, mut tap: usize| {
            let (mut index, mut stride) = (0, 1);
            for course in courses.iter().rev() {
                index += stride * course.index(position % course.positions, tap % course.size)?;
                (position, tap, stride) =
                    (position / course.positions, tap / course.size, stride * course.length);
            }
            Some(index as u32)
        };
        let indices =
            (0..positions * size).map(|at| index(at / size, at % size).unwrap_or(PADDING)).collect();
        Ok(Self { values: builder.compute(items)?, channels: *channels, space, size, indices })
    }

    fn positions(&self) -> usize {
        self.indices.len() / self.size
    }

    fn taps(&self, channel: usize, position: usize) -> impl Iterator<Item = u32> {
        let values = &self.values[channel * (self.values.len() / self.channels)..];
        let indices = self.indices[position * self.size..][..self.size].iter();
        indices.map(|&index| if index == PADDING { PADDING } else { values[index as usize] })
    }

    /// The taps of each channel's windows in turn.
    fn pooled_taps(&self) -> Result<Vec<u32>> {
        let is_empty = |window: &[u32]| window.iter().all(|&index| index == PADDING);
        require!(!self.indices.chunks(self.size).any(is_empty), "a window covers nothing but padding");
        let positions = self.positions();
        Ok((0..self.channels * positions).flat_map(|at| self.taps(at / positions, at % positions)).collect())
    }

    fn shape(&self, channels: usize) -> Vec<usize> {
        [&[1, channels], &self.space[..]].concat()
    }

    fn pool(&self, builder: &mut Builder, sum: Sum, taps: Vec<u32>, weights: Vec<f64>) -> Result<Value> {
        let made = builder.push(Draft::linear(sum, 1, taps.len() / self.size, taps, weights))?;
        Ok(Value::Sample(Array::new(&self.shape(self.channels), made)))
    }
}

/// Each group becomes a layer.
pub fn convolution(node: &Node, builder: &mut Builder) -> Result<Value> {
    let weights = node.weights(1)?;
    let &[channels, depth, ref sizes @ ..] = &weights.shape[..] else {
        refuse!("the weights have too few axes")
    };
    let windows = Windows::new(node, builder, Some(sizes))?;
    let groups = usize::try_from(node.integer("group")?.unwrap_or(1)).unwrap_or(0);
    require!(
        groups.checked_mul(depth) == Some(windows.channels) && channels.is_multiple_of(groups),
        "weights of the shape {:?} do not fit {} channels in {groups} groups",
        weights.shape,
        windows.channels
    );
    let positions = windows.positions();
    VALUES.size(&[channels, positions])?;
    let biases = if node.has_input(2) { node.weights(2)?.items.clone() } else { vec![0.0; channels].into() };
    require!(biases.len() == channels, "it has {} biases for {channels} channels", biases.len());
    let sets = weights.items.chunks(weights.items.len() / groups).zip(biases.chunks(channels / groups));
    let mut made = Vec::new();
    for (group, (weights, biases)) in sets.enumerate() {
        let taps = (0..positions * depth).flat_map(|at| windows.taps(group * depth + at % depth, at / depth));
        let layer = Draft::linear(Sum::ByChannel, biases.len(), positions, taps.collect(), weights.to_vec());
        made.extend(builder.push(Draft { biases: biases.to_vec(), ..layer })?);
    }
    Ok(Value::Sample(Array::new(&windows.shape(channels), made)))
}

pub fn max_pool(node: &Node, builder: &mut Builder) -> Result<Value> {
    let windows = Windows::new(node, builder, None)?;
    let mut taps = windows.pooled_taps()?;
    // Padding must never be the largest, and a tap that is read twice changes nothing.
    for window in taps.chunks_mut(windows.size) {
        let real = window.iter().copied().find(|&tap| tap != PADDING).unwrap_or(PADDING);
        window.iter_mut().filter(|tap| **tap == PADDING).for_each(|tap| *tap = real);
    }
    windows.pool(builder, Sum::Largest, taps, Vec::new())
}

pub fn average_pool(node: &Node, builder: &mut Builder) -> Result<Value> {
    let windows = Windows::new(node, builder, None)?;
    let (taps, size) = (windows.pooled_taps()?, windows.size);
    if node.flag("count_include_pad")? || !taps.contains(&PADDING) {
        return windows.pool(builder, Sum::ByChannel, taps, vec![1.0 / size as f64; size]);
    }
    let share = |window: &[u32]| 1.0 / window.iter().filter(|&&tap| tap != PADDING).count() as f64;
    let weights = taps.chunks(size).flat_map(|window| std::iter::repeat_n(share(window), size)).collect();
    windows.pool(builder, Sum::ByPosition, taps, weights)
}
