"""Probes: commands whose last line of output is a measure."""

import asyncio
import time
from collections.abc import Sequence

from envclone.clones.live import LiveClone
from envclone.model.expectation import Expectation, parse_probe_value
from envclone.model.experiment import Probe
from envclone.model.references import Lookup
from envclone.trials.commands import CommandError, run_command

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 1.0
LONGEST_VALUE = 200


class ProbeError(Exception):
    """It crashed, or printed nothing that its expectations can be compared with."""


async def measure(clone: LiveClone, probe: Probe, expectations: Sequence[Expectation], lookup: Lookup) -> float | str:
    deadline, pause = time.monotonic() + probe.within, FIRST_PAUSE
    while True:
        is_last = time.monotonic() >= deadline
        try:
            value = await _once(clone, probe, expectations, lookup)
        except CommandError as error:
            raise ProbeError(str(error)) from None
        except ProbeError:
            if is_last:
                raise
        else:
            if is_last or all(expectation.met_by(value) for expectation in expectations):
                return value
        await asyncio.sleep(max(0, min(pause, deadline - time.monotonic())))
        pause = min(pause * 2, LONGEST_PAUSE)


async def _once(clone: LiveClone, probe: Probe, expectations: Sequence[Expectation], lookup: Lookup) -> float | str:
    finished = await run_command(clone, probe.command, probe.service, lookup, probe.timeout)
    if finished.code:
        raise ProbeError(finished.ending)
    if finished.last_line is None:
        raise ProbeError("printed nothing")
    wants_text = [isinstance(expectation.limit, str) for expectation in expectations]
    value = finished.last_line if wants_text and all(wants_text) else parse_probe_value(finished.last_line)
    if not isinstance(value, str):
        return int(value) if value.is_integer() else value
    shown = clone.redact(value)[:LONGEST_VALUE]
    if not all(wants_text):
        raise ProbeError(f"printed {shown!r}, which is not a number")
    # Masking must not change the comparison. Text that equals a limit is in the experiment anyway.
    return value if any(value == expectation.limit for expectation in expectations) else shown
