"""A health check, run as soon as it may pass, and given up on no sooner than the engine would."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping, Set
from dataclasses import dataclass
from typing import Any

from envclone.model.container import HealthCheck, Hook
from envclone.model.units import show_duration
from envclone.runtimes.containers.life.handle import Handle, NotRunError
from envclone.runtimes.process.readiness import pauses
from envclone.runtimes.protocol import StartError

# A check costs the engine about a tenth of a second of CPU, and a look at the ports next to nothing.
FIRST_WAIT, FIRST_WAIT_WITH_PORTS, LONGEST_WAIT, GROWTH = 0.05, 1.0, 2.0, 1.5
LONGEST_WAIT_FOR_A_PORT = 5.0
SHOWN_OUTPUT = 2000
_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|://[\w.${}-]+):([0-9]{1,5})\b")
_BARE_URL = re.compile(r"\b(https?)://[\w.${}-]+(?![\w.${}:-])")


@dataclass(frozen=True)
class Check:
    command: tuple[str, ...]
    interval: float
    timeout: float
    retries: int
    start_period: float

    @property
    def ports(self) -> set[int]:
        text = " ".join(self.command)
        named = {int(port) for port in _PORT.findall(text) if 0 < int(port) < 65536}
        return named | {80 if scheme == "http" else 443 for scheme in _BARE_URL.findall(text)}


def check_of(written: HealthCheck | None, image_config: Mapping[str, Any]) -> Check | None:
    """As the engine merges them: what is absent or zero is the image's, or else the default."""
    own, inherited = written or HealthCheck(), image_config.get("Healthcheck") or {}
    kind, *command = own.test or inherited.get("Test") or ["NONE"]
    if kind == "NONE" or not command:
        return None
    shell = (image_config.get("Shell") or ["/bin/sh", "-c"]) if kind == "CMD-SHELL" else []
    return Check(
        (*shell, *command),
        own.interval or inherited.get("Interval", 0) / 1e9 or 30.0,
        own.timeout or inherited.get("Timeout", 0) / 1e9 or 30.0,
        own.retries or inherited.get("Retries") or 3,
        own.start_period or inherited.get("StartPeriod", 0) / 1e9,
    )


async def await_health(
    check: Check,
    handle: Handle,
    likely_ports: Set[int],
    open_among: Callable[[Set[int]], Awaitable[set[int]]],
    on_failure: Callable[[str], None],
) -> None:
    began, closed, naps, failures = time.monotonic(), set(likely_ports), pauses(), 0
    longest = min(check.interval, LONGEST_WAIT)
    wait = FIRST_WAIT_WITH_PORTS if closed else FIRST_WAIT
    # A machine that is slow to start it is slow to run it, and checks that must fail would slow it further.
    for_a_port = min(2 * handle.start_seconds, LONGEST_WAIT_FOR_A_PORT) if closed else 0
    while True:
        due = time.monotonic() + max(wait, for_a_port)
        while closed and time.monotonic() < due:
            if opened := await open_among(closed):
                closed, due, wait, for_a_port = closed - opened, 0, FIRST_WAIT / GROWTH, 0
            else:
                await asyncio.sleep(next(naps) * 2)
        await asyncio.sleep(max(0, due - time.monotonic()))
        asked = time.monotonic()
        if (complaint := await _complaint(check, handle)) is None:
            return
        if not handle.thawed.is_set():
            # The engine does not check a paused container.
            await handle.thawed.wait()
            began += time.monotonic() - asked
            continue
        on_failure(complaint)
        for_a_port /= 2  # It may listen only at localhost, or not at all.
        failures += 1
        # The engine counts each interval from the end of the last check.
        patience = (
            check.start_period + check.retries * check.interval + (check.retries - 1) * (time.monotonic() - asked)
        )
        if failures >= check.retries and asked - began >= patience:
            raise StartError(f"is unhealthy: after {show_duration(asked - began)} its health check still {complaint}")
        wait = min(wait * GROWTH, longest)


async def _complaint(check: Check, handle: Handle) -> str | None:
    try:
        code, output = await handle.run(Hook(check.command), check.timeout)
    except NotRunError as error:
        return f"could not be run: {error}"
    if code == 0:
        return None
    # Whole lines only: half a secret would not be recognised, and so not be hidden.
    lines = [line.strip() for line in output.decode(errors="replace").splitlines() if line.strip()][-5:]
    said = " | ".join(line if len(line) <= SHOWN_OUTPUT else "(a very long line)" for line in lines)
    how = f"took more than {show_duration(check.timeout)}" if code is None else f"exited with code {code}"
    return f"{how}: {said}" if said else how
