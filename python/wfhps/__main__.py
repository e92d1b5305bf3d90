"""The `wfhps` command of an installed package: it hands over to the compiled program."""

import os
import signal
import sys


def main() -> None:
    from ._location import environment, program

    # Python ignores these, and exec would pass that on.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    name = "wfhps" if __name__ == "__main__" else sys.argv[0]
    os.execve(program(), [name, *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
