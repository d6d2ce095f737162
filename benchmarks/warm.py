"""Ten containers, warm: handing a clone over, and trying candidates, beside Docker Compose.

A hand-over ends with the front's first answer. The clone was renewed beforehand, as a pool does while it idles, and
that time is shown too. A candidate is one setting of one service, tried with six requests. envclone's time runs from
reading the project until its last clone is gone, so it includes the cold start. Compose runs at its best interval of
the health checks, with no grace period, in turns between envclone's three parts. ENVCLONE_BENCH_CANDIDATES sets another
number of candidates.
"""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import docker

import envclone
from benchmarks.compose import TEN, engine_for, run, services_of
from benchmarks.compose_program import find_compose, version_of
from benchmarks.front import FRONT, PORT, ask_front
from benchmarks.peers import outcome
from envclone.api.candidates import Candidates, Prepared, read_candidates
from envclone.api.pool import Pool, affordable

ROUNDS, REQUESTS, RATE = 3, 6, 10
CANDIDATES, TIMES_AS_MANY_STATELESS = 20, 3
"""So that both parts take about as long, and the cold start weighs the same in each."""
INTERVALS = ("1s", "500ms", "250ms")
CHANGED, STORE = "pricing", "cache"
LEAST_HAND_OVER, LEAST_FRESH, LEAST_STATELESS = 20, 1.8, 5
EXPERIMENT = {
    "hypothesis": "The front reaches every service, and the cache is new.",
    "before": [{"request": {"path": "/"}, "ok": {"json": {"$.cart.stock.cache.hits": 1}}}],
    "workload": {"target": f"{FRONT}.{PORT}", "count": REQUESTS - 1, "rate": f"{RATE}/s", "request": {"path": "/"}},
    "expect": ["failed == 0"],
}


def write_project(source: Path, project: Path, stateless: list[str]) -> Path:
    shutil.copytree(source, project)
    (project / "contracts").mkdir(exist_ok=True)
    for service in stateless:
        (project / f"contracts/{service}.yaml").write_text(json.dumps({"service": service, "run": {"stateless": True}}))
    (project / "reach.yaml").write_text(json.dumps(EXPERIMENT))
    return project


def by_compose(project: Path, program: list[str], interval: str, api: docker.APIClient) -> tuple[float, float]:
    """The time until the first answer, and that of the whole cycle."""
    name, began = f"envclone-benchmark-{os.urandom(4).hex()}", time.perf_counter()
    compose = [*program, "--project-name", name, "--progress", "quiet"]
    try:
        run([*compose, "up", "--wait"], project, CHECK_INTERVAL=interval)
        ask_front(port := int(api.port(f"{name}-{FRONT}-1", PORT)[0]["HostPort"]))
        up = time.perf_counter() - began
        for number in range(REQUESTS - 1):
            time.sleep(max(0, began + up + number / RATE - time.perf_counter()))
            with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
                connection.request("GET", "/")
                connection.getresponse().read()
    finally:
        run([*compose, "down", "--timeout", "0", "--volumes"], project)
    return up, time.perf_counter() - began


def hand_overs(project: Path, rounds: int) -> float:
    """The median. The first clone is new, and the others are renewed."""
    waits, takes = [], []
    with envclone.Project.load(project).pool(size=1) as pool:
        for _ in range(rounds + 1):
            began = time.perf_counter()
            pool.wait()
            waits.append((asked := time.perf_counter()) - began)
            with pool.clone() as clone:
                ask_front(urlsplit(clone.url(f"{FRONT}.{PORT}")).port or 0)
                takes.append(time.perf_counter() - asked)
    cold, renewal, take = waits[0], median(waits[1:]), median(takes)
    print(f"  a cold start took {cold:.2f} s, a renewal {renewal:.2f} s, a hand-over {take:.3f} s", flush=True)
    return take


def per_candidate(project: Path, count: int) -> float:
    began = time.perf_counter()
    field = read_candidates([f"{CHANGED}:VARIANT={number}" for number in range(count)], [project])
    with Candidates(project, project / "reach.yaml") as maker, Pool(affordable(maker.system)) as pool:
        trials = []
        for seed, prepared in enumerate(map(maker.prepare, field)):
            if not isinstance(prepared, Prepared):
                sys.exit(f"a candidate was dropped: {prepared.reason}")
            trials.append(pool.submit(prepared.system, prepared.trial, seed))
        for result in (trial.result() for trial in trials):
            if result.verdict != "held":
                sys.exit(f"a trial was {result.verdict}: {result.reason}")
    taken = time.perf_counter() - began
    print(f"  {count} candidates took {taken:.1f} s in {pool.size} clones", flush=True)
    return taken / count


def report(what: str, ours: float, theirs: float | None, least: float) -> None:
    print(f"{what}: {ours:.3f} s" + (f", {theirs / ours:.2f}x as fast as Compose" if theirs else ""), flush=True)
    if theirs:
        print(f"goal: at least {least}x: {outcome(theirs / ours >= least)}", flush=True)


def in_turns(
    ours: list[Callable[[], float]], project: Path, rounds: int, api: docker.APIClient
) -> tuple[list[float], float | None, float | None]:
    """Our times, and Compose's best medians to come up and for a cycle. Its rounds are spread among our parts."""
    try:
        program = find_compose()
    except LookupError as reason:
        print(f"Compose is skipped: {reason}")
        return [part() for part in ours], None, None
    times, turns = [], []
    for number, part in enumerate(ours):
        for _ in range(number, rounds, len(ours)):
            turns.append([by_compose(project, program, interval, api) for interval in INTERVALS])
            for interval, (up, cycle) in zip(INTERVALS, turns[-1], strict=True):
                print(f"  Compose, checks every {interval}: up in {up:.2f} s, gone after {cycle:.2f} s", flush=True)
        times.append(part())
    up, cycle = (min(median(turn[at][part] for turn in turns) for at in range(len(INTERVALS))) for part in (0, 1))
    print(f"Compose {version_of(program)} at its best: {up:.2f} s to come up, {cycle:.2f} s for up, test and down")
    return times, up, cycle


def main(project: Path = TEN, rounds: int = ROUNDS) -> None:
    services, count = services_of(project), int(os.environ.get("ENVCLONE_BENCH_CANDIDATES", CANDIDATES))
    if (api := engine_for(services)) is None:
        return
    more = count * TIMES_AS_MANY_STATELESS
    with TemporaryDirectory() as folder:
        fresh = write_project(project, Path(folder, "fresh"), [])
        stateless = write_project(project, Path(folder, "stateless"), [name for name in services if name != STORE])
        parts: list[Callable[[], float]] = [
            partial(hand_overs, fresh, rounds),
            partial(per_candidate, fresh, count),
            partial(per_candidate, stateless, more),
        ]
        (hand_over, all_new, kept), up, cycle = in_turns(parts, project, rounds, api)
    report("handing over a warm clone", hand_over, up, LEAST_HAND_OVER)
    report(f"each of {count} candidates, all containers new", all_new, cycle, LEAST_FRESH)
    report(f"each of {more} candidates, the HTTP services stateless", kept, cycle, LEAST_STATELESS)
