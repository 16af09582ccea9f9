//! Cases in which trackers commonly go wrong, through every stage. Each runs on `cpu` and on `opencl`.

mod bench;
mod edges;
mod extremes;
mod few_hits;
mod hits;
mod no_field;
mod notices;
mod outcome;
mod scores;
mod vertices;
