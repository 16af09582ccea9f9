//! Scores and pictures of Driftline results.
