//! Helices, Kalman filters and material for Driftline kernels.
