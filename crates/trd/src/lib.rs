//! TRD tracking.
