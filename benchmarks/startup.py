"""`envclone --help`, beside a Python that only imports click."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.peers import outcome

ROUNDS = 30
MOST_SECONDS = 0.150
COMMANDS = ([sys.executable, "-c", "import click"], [str(Path(sys.executable).with_name("envclone")), "--help"])


def main() -> None:
    times: tuple[list[float], ...] = ([], [])
    for _ in range(ROUNDS):
        for taken, command in zip(times, COMMANDS, strict=True):
            began = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            taken.append(time.perf_counter() - began)
    peer, ours = map(median, times)
    print(f"import click {peer * 1000:.0f} ms, envclone --help {ours * 1000:.0f} ms: {ours / peer:.2f}x")
    print(f"goal: under {MOST_SECONDS * 1000:.0f} ms: {outcome(ours < MOST_SECONDS)}")
