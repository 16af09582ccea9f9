//! Devices, buffers, streams and parallel primitives of Driftline.
