"""Running a program that must not outlive its caller."""

import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from envclone.runtimes.docker.builds import guard
from envclone.runtimes.docker.tasks import Tasks


def run_guarded(
    command: Sequence[str], environment: Mapping[str, str], folder: Path, tasks: Tasks, on_line: Callable[[str], None]
) -> bool:
    """Whether it succeeded. The command starts with an absolute path."""
    tasks.check()
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", guard.__file__, *command],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        umask=0o022,
    )
    assert process.stdin
    assert process.stdout
    try:
        with tasks.interrupted_by(process.stdin.close):
            for line in process.stdout:
                on_line(line.decode(errors="replace").rstrip())
            return process.wait() == 0
    finally:
        process.stdin.close()
        process.stdout.close()
        process.wait()
