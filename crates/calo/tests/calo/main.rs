//! The clustering against plain sequential code, on random calorimeters.

mod clustering;
mod grids;
mod moments;
mod plain;
mod toy;
