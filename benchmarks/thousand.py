"""A thousand candidates for the shop, each with a one-second workload: the time, the memory, and what is left.

Each is a patch of orders. Half are wrong, and one is the quickest of the fixes. The peer is one plain `envclone trial`.
ENVCLONE_BENCH_CANDIDATES sets another number.
"""

import difflib
import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import psutil

from benchmarks.peers import outcome

SHOP = Path(__file__).parents[1]
ORDERS = "services/orders/app.py"
EXPERIMENT = "experiments/known-bugs/double-charge.yaml"
CALL = '            return payments.call("POST", "/charges", {"order": order_id, "cents": cents}'
MOST_MINUTES, MOST_GROWTH, BUDGET = 45, 1.2, "1h"


def write_project(shop: Path, patches: Path, count: int) -> None:
    for part in ("contracts", "services", "experiments", "checks"):
        shutil.copytree(SHOP / part, shop / part, ignore=shutil.ignore_patterns("__pycache__"))
    experiment = (shop / EXPERIMENT).read_text()
    (shop / EXPERIMENT).write_text(experiment.replace("count: 100", "count: 50").replace("errors < 5%", "failed == 0"))
    patches.mkdir()
    before = (shop / ORDERS).read_text()
    for number in range(count):
        key = f'f"{{order_id}}-{number}{"-{attempt}" * (number % 2)}"'
        pause = "            time.sleep(0.2)\n" if number else ""
        after = before.replace(CALL, f'{pause}{CALL}, {{"Idempotency-Key": {key}}}')
        lines = difflib.unified_diff(before.splitlines(True), after.splitlines(True), f"a/{ORDERS}", f"b/{ORDERS}")
        (patches / f"{number:04}.patch").write_text("".join(lines))


def own_megabytes(caller: psutil.Process) -> float:
    """Of envclone's processes. Services come and go, and would only add noise."""
    total = 0
    family = [caller]
    with suppress(psutil.Error):
        family += caller.children(recursive=True)
    for process in family:
        with suppress(psutil.Error):
            if any(word.split(".")[0] == "envclone" for word in process.cmdline()):
                total += process.memory_info().rss
    return total / 1e6


def leftovers(home: Path, scratch: Path) -> list[object]:
    """The journal, and the caches of setup and of commits, are meant to stay."""
    found: list[object] = [path for folder in ("clones", "comparisons", "scratch") for path in home.glob(f"{folder}/*")]
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * any(word.startswith(str(home)) for word in (process.cwd(), *process.cmdline()))
    return [*found, *scratch.iterdir()]


def print_result(result: dict[str, Any], seconds: float, plain: float) -> None:
    is_right = (result["winner"] or "").endswith("0000.patch")
    print(f"{result['trials']} trials; the right winner: {is_right}; {result['reason']}")
    print(f"verdicts: {dict(Counter(each['verdict'] for each in result['candidates']))}")
    for each in result["candidates"]:
        if each["finalist"] or each["name"].endswith("0000.patch"):
            p50 = each["measures"].get("p50")
            print(f"  {Path(each['name']).name}: p50 {p50} s in {each['trials']} trials; {each['reason']}")
    one = seconds / max(1, result["trials"])
    print(f"a plain trial {plain:.2f} s, one of these {one:.2f} s: {plain / one:.1f}x")


def main() -> None:
    count = int(os.environ.get("ENVCLONE_BENCH_CANDIDATES", 1000))
    with TemporaryDirectory() as folder, TemporaryFile() as output:
        shop, patches, home, scratch = (Path(folder, name) for name in ("shop", "patches", "home", "tmp"))
        write_project(shop, patches, count)
        scratch.mkdir()
        environment = {**os.environ, "ENVCLONE_HOME": str(home), "TMPDIR": str(scratch)}
        envclone = [sys.executable, "-m", "envclone", "-C", str(shop)]
        began = time.perf_counter()
        subprocess.run([*envclone, "trial", EXPERIMENT], env=environment, capture_output=True, check=False)
        plain, began, sizes = time.perf_counter() - began, time.perf_counter(), []
        # Of 50 requests, p95 is the third slowest, which a neighbour's start can spoil in the one screening trial.
        options = ["--candidate", str(patches), "--fitness", "min p50", "--budget", BUDGET, "--json"]
        with subprocess.Popen([*envclone, "compare", EXPERIMENT, *options], env=environment, stdout=output) as running:
            caller = psutil.Process(running.pid)
            while running.poll() is None:
                sizes.append(own_megabytes(caller))
                time.sleep(1)
        seconds, left = time.perf_counter() - began, leftovers(home, scratch)
        kept = sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) / 1e6
        output.seek(0)
        printed = output.read()
    # The measurements come first, so that a long run is not lost to however it ended.
    fifth = max(1, len(sizes) // 5)
    early, late = median(sizes[fifth : 2 * fifth] or [0]), median(sizes[-2 * fifth : -fifth] or [0])
    print(f"{count} candidates in {seconds / 60:.1f} min, with exit code {running.returncode}")
    print(f"memory {early:.0f} MB early and {late:.0f} MB late; {kept:.1f} MB of state kept; left behind: {left}")
    print(f"goal: flat memory, and nothing left: {outcome(late < early * MOST_GROWTH and not left)}", flush=True)
    result = json.loads(printed or "{}")
    if "candidates" not in result:
        sys.exit(f"the comparison failed: {printed.decode()}")
    print_result(result, seconds, plain)
    if count == 1000:
        print(f"goal: under {MOST_MINUTES} min: {outcome(result['complete'] and seconds < MOST_MINUTES * 60)}")
