//! The command as a user meets it: files in, files, text and an exit status out.

mod bad_input;
mod batch;
mod commands;
mod inputs;
mod library;
mod support;
