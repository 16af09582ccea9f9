//! Matching of TPC and silicon tracks, and their refit.
