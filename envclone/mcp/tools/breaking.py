"""The tools that break a clone that is up, and heal it: fault_add, fault_rm."""

import json
import shlex
from dataclasses import MISSING, fields, replace
from typing import Annotated, Any

from pydantic import Field

from envclone.api.live_faults import add_fault, plan_from_words
from envclone.clones.fault_state import FaultEntry
from envclone.faults.catalogue import KINDS
from envclone.faults.service import ServiceFault
from envclone.mcp.call import Call
from envclone.mcp.connection import Connection
from envclone.mcp.tool import Code, OwnClone, Result, Seed, Word
from envclone.model.errors import PolicyError, Problem
from envclone.model.section import Section

COMMANDS = ("run", "undo")
"""The settings that would make the tool a shell."""
LIFT_SECONDS = 30.0


class FaultSummary(Result):
    id: str
    kind: str
    target: str
    state: str
    fired: Annotated[int, Field(description="How many requests, connections or replicas it has affected.")]
    seconds_left: float = 0
    failure: str | None = None


def summarise_fault(entry: FaultEntry) -> FaultSummary:
    return FaultSummary(
        id=entry.id,
        kind=entry.plan.kind,
        target=entry.plan.target,
        state=entry.state.phase,
        fired=entry.state.fired,
        seconds_left=round(entry.seconds_left, 3),
        failure=entry.failure,
    )


class FaultArguments(Section):
    clone: OwnClone
    kind: Word
    target: Word = Field(description="An edge: `orders -> stock`, `any -> stock`, `workload -> web`. Or a service.")
    settings: dict[Word, Any] = Field({}, description='As in {"delay": "2s", "probability": "50%", "duration": "30s"}.')
    seed: Seed = None
    code: Code = None


def fault_add(connection: Connection, given: FaultArguments, call: Call) -> FaultSummary:
    """Break an edge or a service of one of your own clones, for 5 minutes or `duration`. Another owner's is refused.

    Red faults (corrupt, disk-full, revoke, a label as target, kill of a service that stores data) need a one-time
    code that only a person can get. The refusal has the command for them to run.
    """
    live = connection.own(given.clone)
    if given.kind == "command" or any(key.partition("=")[0].partition(".")[0] in COMMANDS for key in given.settings):
        message = "no tool takes a command, so the kind `command`, `run` and `undo` are only for experiments"
        raise PolicyError(Problem("runs-command", message))
    # By way of the words that `approve` takes, so that a code for those is a code for this.
    words = [f"{key}={_as_written(value)}" for key, value in given.settings.items() if value is not None]
    constellation, plan = plan_from_words(live, given.kind, given.target, words)
    try:
        entry = add_fault(live, constellation, plan, given.seed, connection.terms.consent(given.code))
    except PolicyError as error:
        exact = "".join(f" {shlex.quote(word)}" for word in words)
        raise PolicyError(
            *(replace(each, message=each.message.replace(" [KEY=VALUE...]", exact)) for each in error.problems)
        ) from None
    if call.cancelled.is_set():
        live.lift_faults([entry.id], hurry=True, patience=LIFT_SECONDS)
    return summarise_fault(entry)


def _as_written(value: object) -> str:
    is_plain = isinstance(value, str) and value.isprintable() and value[:1].isalnum() and value != "null"
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def kinds() -> str:
    def listed(*, on_service: bool) -> str:
        return ", ".join(
            name + (f"({', '.join(names)})" if (names := _settings_of(kind)) else "")
            for name, kind in KINDS.items()
            if issubclass(kind, ServiceFault) == on_service and name != "command"
        )

    return (
        f"Kinds, with their settings (? is optional). On an edge: {listed(on_service=False)}. "
        f"On a service: {listed(on_service=True)}. All take after and duration; "
        "on an edge also probability, first and match: {method, path, operation}."
    )


def _settings_of(kind: type) -> list[str]:
    return [each.name + "?" * (each.default is not MISSING) for each in fields(kind) if each.name not in COMMANDS]


class LiftArguments(Section):
    clone: OwnClone
    id: Word | int | None = Field(None, description="The fault's. Default: all of them.")


class Lifted(Result):
    faults: list[FaultSummary]


def fault_rm(connection: Connection, given: LiftArguments, call: Call) -> Lifted:
    """End faults on one of your own clones, and say how often each fired. Another owner's clone is refused."""
    live = connection.own(given.clone)
    entries = live.lift_faults(None if given.id is None else [str(given.id)], patience=LIFT_SECONDS)
    live.wait_until_settled()
    return Lifted(faults=list(map(summarise_fault, entries)))
