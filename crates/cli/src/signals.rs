//! Signals that would end the process without a word, and leave unfinished output behind.

use std::{io, mem, ptr, thread};

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::text;

/// From now on, Ctrl-C and `kill` tidy up first, and a file that passes `ulimit -f` is a failed write.
pub fn watch() -> io::Result<()> {
    block(SIGXFSZ);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)))?;
    let wait = move || {
        let Some(signal) = signals.forever().next() else { return };
        driftline_io::abandon_output();
        text::note("error", "interrupted; unfinished output is removed, and finished results are whole");
        // A shell ends its loop only if the command died of the signal.
        let _ = emulate_default_handler(signal);
    };
    thread::Builder::new().spawn(wait).map(drop)
}

/// A shell starts its background jobs deaf to Ctrl-C, and they must stay so.
#[allow(unsafe_code, reason = "only the C library tells")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// In this thread and those that it starts. A handler would not do, as an OpenCL driver's compiler puts in its own.
#[allow(unsafe_code, reason = "only the C library can")]
fn block(signal: i32) {
    // SAFETY: the set is made valid before it is used.
    unsafe {
        let mut set: libc::sigset_t = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut());
    }
}
