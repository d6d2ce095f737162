"""The time from the end of the last fault to steady success."""

import math
import time
from array import array
from collections import deque
from dataclasses import dataclass

from envclone.model.experiment import Experiment
from envclone.model.units import show_duration
from envclone.trials.judging import UPPER_LIMITS
from envclone.trials.load import Load
from envclone.trials.samples import Outcome, Samples

FEWEST_IN_A_STRETCH = 5
STEADY_SECONDS, BRIEF_SECONDS = 1.0, 0.2
LEAST_PATIENCE = 10.0
STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Recovery:
    seconds: float | None
    """None if success never became steady."""
    waited: float
    unseen: float = 0.0
    """How long after the fault nothing was sent, beyond the wait between passes, if `seconds` leaves that out."""


async def recover(experiment: Experiment, load: Load, workload: Samples, ended: float, usual_errors: float) -> Recovery:
    """Go on sending until success is steady. `usual_errors` is the share that failed in the baseline."""
    rate = experiment.workload.rate
    limits = [float(expectation.limit) for expectation in experiment.expect if expectation.name == "recovery"]
    stretch = max(FEWEST_IN_A_STRETCH, math.ceil(rate * (STEADY_SECONDS if limits else BRIEF_SECONDS)))
    strays = int(stretch * min(STRAY_SHARE + 2 * usual_errors, 0.5))
    patience = max([LEAST_PATIENCE, *(limit + min(limit, 60) for limit in limits)])
    deadline = max(ended + patience, time.monotonic()) + stretch / rate
    samples = workload.between(ended)
    latest = deque[bool](maxlen=stretch)
    load.on_finish = lambda index: latest.append(samples.outcomes[index] == Outcome.OK)
    while (first := steady_from(samples.outcomes, stretch, strays)) is None:
        if (now := time.monotonic()) >= deadline:
            return Recovery(None, now - ended)
        latest.clear()
        count = math.ceil((deadline - now) * rate) + 1
        await load.run(samples, "recovery", count, now, lambda: len(latest) == stretch <= sum(latest) + strays)
    # If nothing failed, the wait for the first pass to be due is no part of the recovery.
    seconds = samples.latency[first] + (samples.due[first] - ended if first else 0.0)
    unseen = 0.0 if first else max(0.0, samples.due[0] - ended - 1 / rate)
    return Recovery(round(seconds, 6), time.monotonic() - ended, unseen)


def blind_spot(experiment: Experiment, recovery: Recovery) -> str | None:
    """Lifting faults in a far clone takes several round trips, in which the system may be failing unseen."""
    for expectation in experiment.expect:
        is_limit = expectation.name == "recovery" and expectation.comparison in UPPER_LIMITS
        if is_limit and recovery.unseen and not expectation.met_by((recovery.seconds or 0) + recovery.unseen):
            return (
                f"`{expectation}` is undecided: nothing was sent for {show_duration(recovery.unseen)} after the last "
                "fault, while orders went to the clone; give the fault a `duration` that ends within the workload"
            )
    return None


def steady_from(outcomes: bytearray, stretch: int, strays: int) -> int | None:
    """Where steady success begins: from there on, no `stretch` of passes has more than `strays` failures."""
    failures = array("I", (index for index, outcome in enumerate(outcomes) if outcome != Outcome.OK))
    clusters = zip(failures, failures[strays:], strict=False)
    after_clusters = max((last + 1 for first, last in clusters if last - first < stretch), default=0)
    begins = outcomes.find(Outcome.OK, after_clusters)
    return begins if 0 <= begins <= len(outcomes) - stretch else None
