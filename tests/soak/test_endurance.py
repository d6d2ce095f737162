"""Hundreds of clones in one state folder, most of them struck by a signal at a seeded moment.

ENVCLONE_SOAK_CYCLES gives another number. The seed fixes each cycle's plan, but not where in the code its signal lands.
"""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest

from envclone.hub.hub import LIFTED_RULES_KEPT
from tests.support.leaks import (
    bound_addresses,
    eventually,
    is_whole,
    keepers,
    ledger_rows,
    leftovers,
    on_engine,
    processes_in,
)
from tests.support.projects import ProjectFolder

CYCLES = int(os.environ.get("ENVCLONE_SOAK_CYCLES", "500"))
pytestmark = [pytest.mark.soak, pytest.mark.timeout(300 + 10 * CYCLES)]

MB = 1 << 20
SHARES = {
    ("api", "process"): 76,
    ("cli", "process"): 11,
    ("api trial", "process"): 5,
    ("cli trial", "process"): 3,
    ("api", "docker"): 3,
    ("cli", "docker"): 2,
}
VICTIMS = ["keeper", "warden", "service", "warden keeper"]
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
EDGE_FAULTS = [
    ("latency", "workload -> web", {"delay": "5ms"}),
    ("error", "workload -> web", {}),
    ("reset", "workload -> web", {}),
    ("truncate", "workload -> web", {"bytes": 10}),
]
SERVICE_FAULTS = [("kill", "web", {}), ("pause", "web", {}), ("restart", "web", {})]
BYTES_A_TRIAL = 8192


@dataclass(frozen=True)
class Cycle:
    caller: str
    runtime: str
    fault: tuple = EDGE_FAULTS[0]
    victims: str = ""
    signal: int = 0
    moment: float = 0.0
    """As a share of the time that such a cycle takes unharmed."""

    @classmethod
    def drawn(cls, seed):
        rng = random.Random(seed)
        ((caller, runtime),) = rng.choices(list(SHARES), list(SHARES.values()))
        victims = "caller" if caller.startswith("cli") and rng.random() < 0.7 else rng.choice(VICTIMS)
        fault = rng.choice(EDGE_FAULTS + SERVICE_FAULTS)
        return cls(caller, runtime, fault, victims, rng.choice(SIGNALS), rng.uniform(0.1, 1))


class Rig:
    def __init__(self, projects, home, engine, cycler):
        self._projects, self._home, self._engine, self._cycler = projects, home, engine, cycler
        self._cli, self._seconds, self._addresses = None, {}, set()
        self.struck, self.verdicts = Counter(), {}

    def run(self, cycle):
        """The first of each kind must be unharmed, and is timed."""
        kind, began = (cycle.caller, cycle.runtime), time.monotonic()
        striker = threading.Timer(self._seconds.get(kind, 0) * cycle.moment, self._strike, [cycle])
        striker.start()
        try:
            outcome = (self._by_api if cycle.caller.startswith("api") else self._by_cli)(cycle)
        finally:
            striker.cancel()
            striker.join()
        if not cycle.victims:
            assert "error" not in outcome
            self._seconds[kind] = time.monotonic() - began
        elif cycle.caller.startswith("cli"):
            self._tidy(cycle)
        engine = self._engine if cycle.runtime == "docker" else None
        assert eventually(lambda: not leftovers(self._home, engine), 10), (cycle, leftovers(self._home, engine))
        bound = (
            each.laddr for each in psutil.net_connections() if each.status in (psutil.CONN_LISTEN, psutil.CONN_NONE)
        )
        assert self._addresses.isdisjoint(bound), cycle
        self._addresses = set()
        if "id" in outcome:
            self.verdicts[outcome["id"]] = outcome["verdict"]
        journal = dict(ledger_rows(self._home, "SELECT id, verdict FROM trials"))
        assert self.verdicts.items() <= journal.items(), cycle
        self.verdicts = journal

    def _by_api(self, cycle):
        order = [cycle.runtime, None if "trial" in cycle.caller else cycle.fault]
        print(json.dumps(order), file=self._cycler.stdin, flush=True)
        line = self._cycler.stdout.readline()
        assert line, f"the caller crashed in {cycle}"
        return json.loads(line)

    def _by_cli(self, cycle):
        kind, target, settings = cycle.fault
        fault = ["fault", "add", "c", kind, target, *(f"{key}={value}" for key, value in settings.items())]
        for command in [["trial"]] if "trial" in cycle.caller else [["up", "--name", "c"], fault, ["down", "c"]]:
            with self._projects[cycle.runtime].start(*command, "--json") as self._cli:
                stdout, stderr = self._cli.communicate()
            # Python itself prints one for a Ctrl-C that comes while it still imports.
            assert "Traceback" not in stderr or stderr.endswith("KeyboardInterrupt\n"), (cycle, stderr)
            assert self._cli.returncode != 70, (cycle, stderr)
            if self._cli.returncode:
                return {"error": stderr}
        return json.loads(stdout).get("trials", [{}])[0]

    def _strike(self, cycle):
        everyone = processes_in(self._home)
        self._addresses = bound_addresses(everyone)
        found = keepers(self._home)
        for process in everyone:
            with suppress(psutil.Error):
                if "service.py" in process.cmdline():
                    found["service"] = process
        if self._cli and self._cli.returncode is None:
            found["caller"] = self._cli
        for victim in cycle.victims.split():
            with suppress(KeyError, psutil.NoSuchProcess):
                found[victim].send_signal(cycle.signal)
                self.struck[victim] += 1
            if (victim, cycle.runtime) == ("service", "docker"):
                self._strike_container(cycle)

    def _strike_container(self, cycle):
        with suppress(OSError):
            for kind, name in on_engine(self._home, self._engine):
                if kind == "container" and "web" in name:
                    self._engine.kill(name, cycle.signal.name)
                    self.struck["container"] += 1

    def _tidy(self, cycle):
        """No more than the docs ask of a user. A clone that `up` has handed over rightly outlives its caller."""
        project = self._projects[cycle.runtime]
        if (cycle.victims, cycle.signal) == ("warden keeper", signal.SIGKILL):
            project.run("gc")
        if cycle.caller == "cli" and ledger_rows(self._home, "SELECT 1 FROM clones WHERE state = 'running'"):
            project.run("down", "--all")


@pytest.fixture
def projects(tmp_path, images):
    projects = {runtime: ProjectFolder(tmp_path / runtime) for runtime in ("process", "docker")}
    projects["process"].service("web")
    fault = {"kind": "latency", "target": "workload -> web", "delay": "1ms"}
    projects["process"].experiment(workload={"target": "web.api", "count": 3}, faults=[fault])
    run = {"image": images.busybox, "command": ["sh", "-c", "trap exit TERM; httpd -f -p 80 -h /etc & wait"]}
    projects["docker"].contract("web", run=run, provides={"api": {"protocol": "http", "port": 80}})
    projects["docker"].write("envclone.yaml", {"runtime": "docker"})
    return projects


def usage(process):
    return {"memory": process.memory_info().rss, "files": process.num_fds(), "threads": process.num_threads()}


def assert_flat(process, before, slack):
    def is_flat():
        now = usage(process)
        return all(now[key] <= before[key] + slack.get(key, 0) for key in now)

    assert eventually(is_flat, 5), (before, usage(process))


def files_of(home):
    return {path: path.lstat().st_size for path in home.rglob("*") if not path.name.startswith("ledger.")}


def test_cycles_with_kills_leak_nothing_and_lose_nothing(projects, home, docker_api, tmp_path, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    command = [sys.executable, "-P", Path(__file__).with_name("cycler.py")]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cycler:
        rig, caller = Rig(projects, home, docker_api, cycler), psutil.Process(cycler.pid)
        for kind in [*(kind for kind in SHARES if kind[0].startswith("api")), *SHARES]:  # The first times, it imports.
            rig.run(Cycle(*kind))
        # A caller loads Docker's SDK only when it must remove a clone for its dead warden.
        rig.run(Cycle("api", "docker", victims="warden keeper", signal=signal.SIGKILL, moment=0.5))
        files, ledger_size = files_of(home), (home / "ledger.sqlite3").stat().st_size
        for seed in range(CYCLES):
            if seed == CYCLES // 5:
                early = usage(caller)
            rig.run(Cycle.drawn(seed))
        print(f"struck {dict(rig.struck)}; {len(rig.verdicts)} trials; the caller went from {early} to {usage(caller)}")
        assert_flat(caller, early, {"memory": 4 * MB})
        assert caller.children() == []

    assert rig.struck.total() > CYCLES / 4, "too few signals found their process"
    assert projects["process"].json("gc")["removed"] == leftovers(home, docker_api) == list(temporary.iterdir()) == []
    assert is_whole(home)
    assert {trial["id"]: trial["verdict"] for trial in projects["process"].json("journal")["trials"]} == rig.verdicts
    assert files_of(home) == files
    assert (home / "ledger.sqlite3").stat().st_size <= ledger_size + BYTES_A_TRIAL * len(rig.verdicts)


def test_a_keeper_does_not_grow_with_its_faults(project, home):
    project.service("web")
    rng = random.Random(0)
    with project.clone() as clone, httpx.Client(timeout=0.1, headers={"Connection": "close"}) as client:
        keeper = keepers(home)["keeper"]

        def break_and_heal(times):
            for number in range(times):
                kind, target, settings = rng.choice(EDGE_FAULTS if number % 20 else SERVICE_FAULTS)
                with clone.fault(kind, target, **settings), suppress(httpx.TransportError):
                    client.get(clone.url("web"))

        break_and_heal(LIFTED_RULES_KEPT * 11 // 10)  # Until it has begun to forget the oldest.
        early = usage(keeper)
        break_and_heal(2 * CYCLES)
        print(f"the keeper went from {early} to {usage(keeper)}")
        assert_flat(keeper, early, {"memory": 2 * MB, "threads": 4})
        assert client.get(clone.url("web"), timeout=30).is_success
        assert len(keeper.children(recursive=True)) == 1
