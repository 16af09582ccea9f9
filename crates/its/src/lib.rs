//! Silicon tracking.
