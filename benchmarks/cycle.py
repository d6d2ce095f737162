"""The shop up, one order, and down: through the API, and by hand.

By hand is the least that can be done: the same six processes started at once in the source folders, the queue and the
bucket made with boto3, each process polled until it is ready, and all of them killed. The two take turns.
"""

import http.client
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import envclone
from benchmarks.peers import HOST, START_SECONDS, outcome
from envclone.cloud.addresses import ACCOUNT, client_environment
from envclone.cloud.clients import isolated_client
from envclone.cloud.embedded import READY_PATH, emulator_command, emulator_environment
from envclone.runtimes.process.ports import PortLeases

SHOP = Path(__file__).parents[1]
SERVICES = ("gateway", "mailer", "orders", "payments", "stock")
ROUNDS = 31
MOST_RATIO = 1.3


def status(port: int, path: str, body: dict[str, str] | None = None) -> int:
    with closing(http.client.HTTPConnection(HOST, port, timeout=START_SECONDS)) as connection:
        connection.request("POST" if body else "GET", path, json.dumps(body) if body else None)
        reply = connection.getresponse()
        reply.read()
        return reply.status


def order(port: int) -> None:
    if (found := status(port, "/orders", {"sku": "A1"})) != 201:
        raise RuntimeError(f"the order got {found}")


def wait_for(port: int, path: str) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with suppress(ConnectionError):
            if status(port, path) == 200:
                return
        time.sleep(0.01)
    raise TimeoutError(f"nothing is ready on port {port}")


def through_envclone() -> None:
    with envclone.Project.load(SHOP).clone() as clone:
        order(urlsplit(clone.url("gateway.api")).port or 0)


def by_hand() -> None:
    leases = PortLeases()
    ports = {name: leases.take() for name in ("aws", *SERVICES)}
    urls = {name: f"http://{HOST}:{port}" for name, port in ports.items()}
    with TemporaryDirectory() as folder, ExitStack() as running:

        def start(command: tuple[str, ...], cwd: Path, settings: dict[str, str]) -> None:
            environment = {"PATH": os.environ["PATH"], "HOME": folder, "TMPDIR": folder, **settings}
            quiet = subprocess.DEVNULL
            process = running.enter_context(
                subprocess.Popen(command, cwd=cwd, env=environment, stdout=quiet, stderr=quiet)
            )
            running.callback(process.kill)

        start(emulator_command(), Path(folder), emulator_environment(ports["aws"], Path(folder), urls["aws"]))
        shared = client_environment(urls["aws"]) | {f"{name.upper()}_URL": urls[name] for name in SERVICES}
        shared |= {"PLACED_URL": f"{urls['aws']}/{ACCOUNT}/placed", "RECEIPTS_BUCKET": "receipts", "PYTHONPATH": ".."}
        for name in SERVICES:
            own = {"PORT": str(ports[name]), "DB": f"{folder}/{name}.db"}
            start((sys.executable, "app.py"), SHOP / "services" / name, shared | own)
        sqs, s3 = (isolated_client(name, urls["aws"]) for name in ("sqs", "s3"))
        wait_for(ports["aws"], READY_PATH)
        sqs.create_queue(QueueName="placed")
        s3.create_bucket(Bucket="receipts")
        for name in SERVICES:
            wait_for(ports[name], "/health")
        order(ports["gateway"])


def main() -> None:
    times: dict[str, list[float]] = {"by hand": [], "envclone": []}
    for _ in range(ROUNDS + 1):
        for name, cycle in (("by hand", by_hand), ("envclone", through_envclone)):
            began = time.perf_counter()
            cycle()
            times[name].append(time.perf_counter() - began)
    # The first round loads the libraries of both.
    hand, ours = (median(taken[1:]) for taken in times.values())
    print(f"by hand {hand:.2f} s, envclone {ours:.2f} s: {ours / hand:.2f}x")
    print(f"goal: at most {MOST_RATIO}x: {outcome(ours / hand <= MOST_RATIO)}")
