"""The caps on how long a fault lasts, and on how many services are broken at once."""

from collections.abc import Iterator

from envclone.graph.colours import faulted
from envclone.model.errors import Problem
from envclone.model.safeguards import Limits
from envclone.model.units import show_duration
from envclone.policy.attempt import Attempt


def over_limits(attempt: Attempt, limits: Limits) -> Iterator[Problem]:
    for fault in attempt.faults:
        if limits.duration is not None and (span := attempt.span_of(fault)) > limits.duration:
            lasts = "lasts" if fault.duration else "has no `duration`, so with its workload's timeouts it can last"
            most = show_duration(limits.duration)
            message = (
                f"{fault.kind} on {fault.target} {lasts} {show_duration(span)}, and policy.limits.duration is {most}; "
                f"give it a `duration` of {most} or less"
            )
            yield Problem("over-limit", message, attempt.location)
    services = faulted((*attempt.faults, *attempt.beside))
    if limits.services is not None and len(services) > limits.services:
        what = "the clone's faults would break" if attempt.beside else "it breaks"
        remedy = "lift some with `envclone fault rm`" if attempt.beside else "aim at fewer"
        message = (
            f"{what} {len(services)} service{'s' if len(services) > 1 else ''} ({', '.join(services)}), "
            f"and policy.limits.services is {limits.services}; {remedy}, or raise the limit"
        )
        yield Problem("over-limit", message, attempt.location)
