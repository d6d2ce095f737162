"""Ten containers up, one request, and down: by envclone, by Docker Compose, and by the bare SDK.

Each runs as commands of its own, and they take turns. Compose is tried at several intervals of the health checks,
always with no grace period, and its best median counts. envclone gets the file as it is.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlsplit

import docker
import yaml

from benchmarks.compose_program import find_compose, version_of
from benchmarks.front import FRONT, PORT, ask_front
from benchmarks.peers import outcome

TEN = Path(__file__).with_name("ten")
ENVCLONE = str(Path(sys.executable).with_name("envclone"))
ROUNDS = 7
INTERVALS = ("1s", "500ms", "250ms", "100ms")
LEAST_SPEEDUP, MOST_RATIO = 1.5, 1.25


def run(command: Sequence[str], folder: Path, given: str = "", **variables: str) -> str:
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, input=given, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def by_envclone(project: Path) -> None:
    clone = json.loads(run([ENVCLONE, "up", "--json"], project))
    try:
        ask_front(urlsplit(clone["services"][FRONT]["endpoints"][str(PORT)]).port or 0)
    finally:
        run([ENVCLONE, "down", clone["name"]], project)


def by_compose(project: Path, program: list[str], interval: str, api: docker.APIClient) -> None:
    name = f"envclone-benchmark-{os.urandom(4).hex()}"
    compose = [*program, "--project-name", name, "--progress", "quiet"]
    try:
        run([*compose, "up", "--wait"], project, CHECK_INTERVAL=interval)
        # Not by `compose port`, so that Compose too is started only twice.
        ask_front(int(api.port(f"{name}-{FRONT}-1", PORT)[0]["HostPort"]))
    finally:
        run([*compose, "down", "--timeout", "0", "--volumes"], project)


def by_sdk(services: str) -> None:
    run([sys.executable, "-m", "benchmarks.bare_sdk"], Path(__file__).parents[1], services)


def services_of(project: Path) -> dict[str, Any]:
    services = yaml.safe_load((project / "compose.yaml").read_text())["services"]
    return {
        name: service | {"volumes": [str(project / bind) for bind in service.get("volumes", ())]}
        for name, service in services.items()
    }


def medians(cycles: dict[str, Callable[[], None]], rounds: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in cycles}
    for _ in range(rounds):
        for name, cycle in cycles.items():
            began = time.perf_counter()
            cycle()
            times[name].append(time.perf_counter() - began)
    for name, taken in times.items():
        print(f"{name}: {median(taken):.2f} s (from {min(taken):.2f} to {max(taken):.2f})")
    return {name: median(taken) for name, taken in times.items()}


def engine_for(services: dict[str, Any]) -> docker.APIClient | None:
    """If there is none with their images, it says why. It also chooses the hub's image."""
    try:
        api = docker.APIClient(**docker.utils.kwargs_from_env())
    except docker.errors.DockerException as error:
        print(f"skipped: there is no Docker engine: {error}")
        return None
    if missing := {service["image"] for service in services.values() if not api.images(service["image"])}:
        print(f"skipped: the engine lacks {', '.join(sorted(missing))}; see scripts/make-images.sh")
        return None
    os.environ.setdefault("ENVCLONE_HUB_IMAGE", services[FRONT]["image"])
    return api


def main(project: Path = TEN, rounds: int = ROUNDS) -> None:
    services = services_of(project)
    if (api := engine_for(services)) is None:
        return

    cycles: dict[str, Callable[[], None]] = {
        "envclone": partial(by_envclone, project),
        "bare SDK": partial(by_sdk, json.dumps(services)),
    }
    try:
        program = find_compose()
    except LookupError as reason:
        print(f"Compose is skipped: {reason}")
    else:
        for interval in INTERVALS:
            name = f"Compose {version_of(program)}, checks every {interval}"
            cycles[name] = partial(by_compose, project, program, interval, api)

    taken = medians(cycles, rounds)
    ours, sdk = taken.pop("envclone"), taken.pop("bare SDK")
    if taken:
        speedup = min(taken.values()) / ours
        print(f"envclone is {speedup:.2f}x as fast as Compose at its best")
        print(f"goal: at least {LEAST_SPEEDUP}x: {outcome(speedup >= LEAST_SPEEDUP)}")
    print(f"envclone takes {ours / sdk:.2f}x as long as the bare SDK")
    print(f"goal: at most {MOST_RATIO}x: {outcome(ours / sdk <= MOST_RATIO)}")
