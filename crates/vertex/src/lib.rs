//! Primary vertices.
