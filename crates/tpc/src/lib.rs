//! TPC cluster finding, track finding and fitting as Driftline kernels.
