"""From starting `envclone halt` until five clones with three faults each answer again, and the command has ended."""

import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

import envclone
from benchmarks.peers import outcome

CLONES, ROUNDS, MOST_SECONDS = 5, 10, 1.0
CONTRACT = """
service: web
run: {command: ["${self.python}", -m, http.server, -b, 127.0.0.1, "${self.api.port}"]}
provides: {api: {protocol: http}}
"""


def main() -> None:
    times = []
    with TemporaryDirectory() as root, ExitStack() as stack:
        Path(root, "contracts").mkdir()
        Path(root, "contracts/web.yaml").write_text(CONTRACT)
        clones = [stack.enter_context(envclone.Project.load(root).clone()) for _ in range(CLONES)]
        for _ in range(ROUNDS):
            times.append(_halt(clones))
    print(f"median {median(times) * 1000:.0f} ms, slowest {max(times) * 1000:.0f} ms")
    print(f"goal: under {MOST_SECONDS:.0f} s: {outcome(max(times) < MOST_SECONDS)}")


def _halt(clones: list[envclone.Clone]) -> float:
    with ExitStack() as faults:
        for clone in clones:
            faults.enter_context(clone.fault("error", "workload -> web"))
            faults.enter_context(clone.fault("latency", "workload -> web", delay="1m"))
            faults.enter_context(clone.fault("pause", "web"))
        began = time.perf_counter()
        subprocess.run([Path(sys.executable).with_name("envclone"), "halt"], stdout=subprocess.DEVNULL, check=True)
        for clone in clones:
            build_opener(ProxyHandler({})).open(clone.url("web"), timeout=10).close()
        return time.perf_counter() - began
