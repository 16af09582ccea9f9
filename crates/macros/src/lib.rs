//! The kernel attribute of Driftline.
