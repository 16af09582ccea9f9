"""The `driftline` command."""

import signal
import sys

from . import _native, _nvrtc


def main() -> int:
    # Python would see the signal only when the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _nvrtc.load()
    return _native.main(["driftline", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
