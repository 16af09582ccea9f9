//! What a Driftline kernel may use.
