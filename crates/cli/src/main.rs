//! The `driftline` program.

fn main() -> std::process::ExitCode {
    driftline_cli::main(std::env::args_os(), None).into()
}
