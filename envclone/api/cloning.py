"""From a project's files to a running clone, or to a trial's result."""

import os
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol, TypeVar

from envclone.api.checking import cautions, edge_problem, examine, refusals
from envclone.api.envers import unused_replacements
from envclone.clones.lifeline import Lifeline
from envclone.clones.live import LiveClone
from envclone.clones.making import make_clone
from envclone.graph.plan import Plan
from envclone.graph.planning import plan_clone
from envclone.graph.proof import Prover
from envclone.graph.schemas import Schemas
from envclone.graph.system import System
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, IncompatibleError, InputError, PolicyError, Problem
from envclone.model.units import parse_positive_duration
from envclone.policy.sealing import openings

if TYPE_CHECKING:
    from envclone.trials.planning import TrialPlan
    from envclone.trials.result import TrialResult

SEEDS = 2**31
Parsed = TypeVar("Parsed")


class Observer(Protocol):
    def progress(self, subject: str, text: str, done: bool) -> None: ...

    def warn(self, warning: Problem) -> None: ...


@dataclass(frozen=True)
class CloneOptions:
    name: str | None = None
    dependents: bool = False
    ttl: str | None = None
    live: bool = False
    make_room: Callable[[Plan], Plan] = lambda plan: plan
    """Called once nothing forbids the clone, to remove one that it replaces."""


def start_clone(
    system: System, services: Sequence[str], options: CloneOptions, observer: Observer, started: Lifeline | None = None
) -> tuple[LiveClone, System]:
    """Also returns the constellation that it runs."""
    part = system.constellation(services, dependents=options.dependents)
    plan = _admit(system, Schemas(part), options)
    for warning in cautions(part):
        observer.warn(warning)
    plan = options.make_room(plan)
    return make_clone(plan, Home.of_user(), options.name, observer.progress, observer.warn, started), part


def try_experiment(
    system: System, trial: "TrialPlan", seed: int | None, observer: Observer, name: str | None = None
) -> "TrialResult":
    from envclone.trials.planning import unset_variables
    from envclone.trials.traffic.duties import Duties
    from envclone.trials.trial import run_trial

    if unset := list(unset_variables(trial, os.environ)):
        raise InputError(*unset)
    unused = unused_replacements(system, trial.constellation)
    schemas = Schemas(trial.constellation)
    admitted, duties = _admit(system, schemas, CloneOptions()), Duties(schemas)
    plan, home = replace(admitted, recorded=duties.recorded), Home.of_user()

    def make() -> LiveClone:
        """The result has the warnings of a clone that came up. Those of one that did not may explain why."""
        warnings: list[Problem] = []
        try:
            return make_clone(plan, home, name, observer.progress, warnings.append)
        except CloneError:
            for warning in warnings:
                observer.warn(warning)
            raise

    return run_trial(
        trial,
        duties,
        make,
        random.SystemRandom().randrange(SEEDS) if seed is None else seed,
        observer.progress,
        [*unused, *cautions(trial.constellation)],
    )


def _admit(system: System, schemas: Schemas, options: CloneOptions) -> Plan:
    """Plan the clone, unless its input, the policy or the proof forbids it."""
    part = schemas.system
    if not part.contracts:
        raise InputError("every service is listed under `skip`, so there is nothing to clone")
    ttl = (
        system.definition.settings.ttl if options.ttl is None else _option("ttl", parse_positive_duration, options.ttl)
    )
    plan = plan_clone(system, part, os.environ, ttl=ttl, live=options.live, sealed=not any(openings(part)))
    findings, problems = examine(part, Prover(schemas))
    if problems:
        raise InputError(*problems)
    if refused := refusals(part):
        raise PolicyError(*refused)
    if broken := [edge_problem(found) for found in findings if found.edge.verdict == "incompatible"]:
        raise IncompatibleError(*broken)
    return plan


def _option(name: str, parse: Callable[[object], Parsed], value: str) -> Parsed:
    try:
        return parse(value)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
