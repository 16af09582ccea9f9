//! Signals that would end the process without a word, and leave unfinished output behind.

use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::text;

/// From now on, Ctrl-C and `kill` tidy up first, and a file that passes `ulimit -f` is a failed write.
pub fn watch() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    let wait = move || {
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
        driftline_io::abandon_output();
        text::note("error", "interrupted; unfinished output is removed, and finished results are whole");
        // A shell ends its loop only if the command died of the signal.
        let _ = emulate_default_handler(signal);
    };
    thread::Builder::new().spawn(wait).map(drop)
}
