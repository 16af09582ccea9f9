//! The native part of the driftline Python package.
