//! The command as a user meets it: files in, files, text and an exit status out.

mod bad_input;
mod barrel;
mod batch;
mod calibration;
mod calorimeter;
mod cluster_digits;
mod commands;
mod compression;
mod debugging;
mod faults;
mod foreign;
mod inputs;
mod library;
mod mapping;
mod network;
mod pages;
mod refit;
mod report;
mod settings;
mod sharing;
mod support;
mod survival;
mod tuning;
