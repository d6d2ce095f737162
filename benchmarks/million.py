"""The memory of envclone's own processes in a trial of a million requests, beside one of ten thousand."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import psutil

from benchmarks.peers import HOST, NGINX_CONFIG, find, outcome

GOAL_REQUESTS, FEW_REQUESTS, MOST_MEGABYTES = 1_000_000, 10_000, 300
RATE = 1000
LOOK_EVERY = 0.2
SCHEMA = {"type": "object", "required": ["path"], "properties": {"path": {"type": "string"}}}
COUNT_LOST = """
import json, os
with open(os.environ["ENVCLONE_RESULTS"]) as results:
    samples = map(json.loads, results)
    print(sum(each["saved"].get("path") != "/items/" + each["item"]["id"] for each in samples if each["ok"]))
"""


def write_project(root: Path) -> None:
    (root / "contracts/schemas").mkdir(parents=True)
    (root / "nginx").mkdir()
    (root / "nginx/template.conf").write_text(NGINX_CONFIG.format(host=HOST, port="PORT", body=r"{\"path\": \"$uri\"}"))
    (root / "contracts/schemas/item.json").write_text(json.dumps(SCHEMA))
    command = f'sed s/PORT/$PORT/ template.conf > nginx.conf; exec {find("nginx")} -p "$PWD" -c nginx.conf -e stderr'
    api = {"ready": "/health", "schema": "contracts/schemas/item.json"}
    contract = {"service": "nginx", "source": "nginx", "run": {"command": command}, "provides": {"api": api}}
    (root / "contracts/nginx.yaml").write_text(json.dumps(contract))


def experiment(requests: int, rate: int) -> dict[str, object]:
    """No two requests or replies are equal, so the hub cannot keep one record for many."""
    step = {"request": {"path": "/items/${item.id}"}, "save": {"path": "$.path"}}
    return {
        "hypothesis": "Few requests fail, and each reply is to its own request.",
        "workload": {"target": "nginx", "rate": f"{rate}/s", "count": requests, **step},
        "faults": [{"kind": "error", "target": "workload -> nginx", "probability": "1%", "after": "1s"}],
        "probes": {"lost": {"command": [sys.executable, "-c", COUNT_LOST], "timeout": "5m"}},
        "expect": ["errors < 2%", "p99 < 5s", "lost == 0"],
    }


def megabytes(caller: psutil.Process) -> float:
    """Of the caller, the keeper and the warden. Shared pages count in full for each."""
    total = 0
    with suppress(psutil.Error):
        for process in (caller, *caller.children(recursive=True)):
            with suppress(psutil.Error):
                if process is caller or "envclone.clones.keeper" in process.cmdline():
                    total += process.memory_info().rss
    return total / 1e6


def peak_of_trial(root: Path, requests: int, rate: int) -> tuple[str, float]:
    (root / "load.yaml").write_text(json.dumps(experiment(requests, rate)))
    command = [sys.executable, "-m", "envclone", "-C", str(root), "trial", "load.yaml", "--json"]
    with TemporaryFile() as output, psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL) as caller:
        peak = 0.0
        while caller.poll() is None:
            peak = max(peak, megabytes(caller))
            time.sleep(LOOK_EVERY)
        output.seek(0)
        report = json.load(output)
    if "error" in report:
        sys.exit(report["error"]["message"])
    trial = report["trials"][0]
    print(f"{requests:,} requests at {rate}/s: {trial['verdict']} ({trial['reason']}), peak {peak:.0f} MB", flush=True)
    return trial["verdict"], peak


def main() -> None:
    requests = int(os.environ.get("ENVCLONE_BENCH_REQUESTS", GOAL_REQUESTS))
    rate = int(os.environ.get("ENVCLONE_BENCH_RATE", RATE))
    with TemporaryDirectory() as folder:
        write_project(root := Path(folder))
        (_, few), (verdict, many) = (peak_of_trial(root, count, rate) for count in (FEW_REQUESTS, requests))
    print(f"{requests / FEW_REQUESTS:g}x the requests took {many / few:.2f}x the memory")
    if requests >= GOAL_REQUESTS:
        print(f"goal: held, under {MOST_MEGABYTES} MB: {outcome(verdict == 'held' and many < MOST_MEGABYTES)}")
