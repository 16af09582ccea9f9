//! Translates Driftline kernels from Rust to CUDA and OpenCL C.
