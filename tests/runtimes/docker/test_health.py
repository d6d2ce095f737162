"""When a health check is tried. Each try costs the engine a process, so a busy machine must not be made busier."""

import asyncio
import time
from types import SimpleNamespace

from envclone.runtimes.containers.life import health

CHECK = health.Check(("probe",), interval=0.01, timeout=1, retries=1000, start_period=0)


def checks_until_healthy(start_seconds, open_among, passes):
    results = []

    async def run(hook, timeout):
        results.append(passes())
        return int(not results[-1]), b""

    thawed = SimpleNamespace(is_set=lambda: True)
    handle = SimpleNamespace(start_seconds=start_seconds, run=run, thawed=thawed)
    asyncio.run(health.await_health(CHECK, handle, {8000}, open_among, lambda complaint: None))
    return results


def test_after_a_slow_start_no_check_is_spent_on_a_closed_port(monkeypatch):
    monkeypatch.setattr(health, "FIRST_WAIT_WITH_PORTS", 0.01)
    monkeypatch.setattr(health, "LONGEST_WAIT_FOR_A_PORT", 600)
    opens = time.monotonic() + 0.2

    async def open_among(ports):
        return set(ports) if time.monotonic() > opens else set()

    assert checks_until_healthy(300, open_among, lambda: time.monotonic() > opens) == [True]


def test_one_that_listens_only_at_localhost_is_checked_all_the_same(monkeypatch):
    monkeypatch.setattr(health, "FIRST_WAIT_WITH_PORTS", 0.01)
    monkeypatch.setattr(health, "LONGEST_WAIT_FOR_A_PORT", 0.05)

    async def open_among(ports):
        return set()

    assert checks_until_healthy(300, open_among, iter([False, True]).__next__) == [False, True]
