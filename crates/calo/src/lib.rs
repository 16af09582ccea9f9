//! Calorimeter clustering as Driftline kernels.
