//! The fast detector simulation of Driftline.
