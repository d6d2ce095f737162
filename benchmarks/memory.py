"""What an idle clone of the shop costs beyond its services and emulator, beside an idle Python."""

import subprocess
import sys
import time
from pathlib import Path

import psutil

import envclone
from benchmarks.peers import outcome

MOST_MEGABYTES = 60
IDLE_SECONDS = 5


def megabytes(process: psutil.Process) -> float:
    """Resident, with shared pages counted in full for each process."""
    return float(process.memory_info().rss) / 1e6


def main() -> None:
    idle_python = subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE)
    with idle_python, envclone.Project.load(Path(__file__).parents[1]).clone():
        own = [p for p in psutil.Process().children(recursive=True) if "envclone.clones.keeper" in p.cmdline()]
        time.sleep(IDLE_SECONDS)
        sizes, peer = sorted(map(megabytes, own)), megabytes(psutil.Process(idle_python.pid))
    warden, keeper = sizes
    print(f"idle Python {peer:.0f} MB; warden {warden:.0f} MB and keeper {keeper:.0f} MB: {sum(sizes) / peer:.1f}x")
    print(f"goal: under {MOST_MEGABYTES} MB together: {outcome(sum(sizes) < MOST_MEGABYTES)}")
