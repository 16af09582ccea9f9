//! The whole chain, on simulated frames and on digits placed by hand.

mod bench;
mod calibration;
mod clusters;
mod detectors;
mod given;
mod limits;
mod memory;
mod network;
mod pulls;
mod same_bits;
mod topologies;
