"""Starts the driver of this very envclone, with no PYTHONPATH that the user's program would inherit."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[3]))
    from envclone.runtimes.pulumi.driver import main

    main(*sys.argv[1:])
