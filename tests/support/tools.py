"""Finding the programs that some suites need."""

import os
import shutil
import sys
from pathlib import Path

import pytest

SEARCH_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])


def require_tool(name):
    """Return the program's path. Without it the test is skipped, or fails under CI=true."""
    path = shutil.which(name, path=SEARCH_PATH)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{name} is not installed")
    return path
