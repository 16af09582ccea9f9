//! The C interface of Driftline.
