"""From a project's files to a running clone, or to a trial's result."""

import os
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from envclone.api.checking import cautions, edge_problem, examine, refusals
from envclone.api.consent import NO_CONSENT, Consent
from envclone.api.envers import unused_replacements
from envclone.api.gates import admit_clone, admit_trial
from envclone.api.halts import watch_for_halt
from envclone.api.inheritance import Inheritance
from envclone.clones.constellations import pack
from envclone.clones.external.publishing import publish_as_it_goes
from envclone.clones.lifeline import Lifeline
from envclone.clones.live import LiveClone
from envclone.clones.making import make_clone
from envclone.clones.scratch import link_tree
from envclone.graph.clusters import plan_cluster
from envclone.graph.edge_profiles import background_rules, required_profile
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
    edge_profile: Path | None = None
    holds_recordings: bool = False
    """Its caller decides at the end whether they replace the project's files."""
    make_room: Callable[[Plan], Plan] = lambda plan: plan
    """Called once nothing forbids the clone, to remove one that it replaces."""
    owner: str | None = None
    """Default: this process's, which is the login unless it serves an agent."""
    inherited: Inheritance | None = None


def start_clone(
    system: System, services: Sequence[str], options: CloneOptions, observer: Observer, started: Lifeline | None = None
) -> tuple[LiveClone, System]:
    """Also returns the constellation that it runs."""
    part = system.constellation(services, dependents=options.dependents)
    plan = plan_admitted(system, Schemas(part), options)
    plan = replace(plan, background=background_rules(required_profile(system, options.edge_profile), part))
    inherited = options.inherited
    for warning in (*cautions(part), *(inherited.fit(part.runtime, part.contracts) if inherited else ())):
        observer.warn(warning)
    admit_clone(plan, options.name, options.owner)
    plan = options.make_room(
        replace(plan, constellation=pack(part), state=inherited.folder(observer) if inherited else None)
    )
    clone = make_clone(
        plan, Home.of_user(), options.name, observer.progress, observer.warn, started, owner=options.owner
    )
    if plan.state:
        _keep_origin(clone, plan.state)
    if not options.holds_recordings:
        publish_as_it_goes(clone.folder)
    return clone, part


def _keep_origin(clone: LiveClone, state: Path) -> None:
    """For its resets, which must not depend on a snapshot that may be removed."""
    try:
        link_tree(state, clone.folder.origin)
    except BaseException as error:
        clone.remove()
        if isinstance(error, OSError):
            raise CloneError(f"the state that the clone started from could not be kept: {error}") from None
        raise


def try_experiment(
    system: System,
    trial: "TrialPlan",
    seed: int | None,
    observer: Observer,
    name: str | None = None,
    consent: Consent = NO_CONSENT,
    inherited: Inheritance | None = None,
) -> "TrialResult":
    from envclone.trials.conducting import Clones
    from envclone.trials.planning import unset_variables
    from envclone.trials.traffic.duties import Duties
    from envclone.trials.trial import run_trial

    watch = watch_for_halt(trial.experiment.origin.file)
    if unset := list(unset_variables(trial, os.environ)):
        raise InputError(*unset)
    unused = unused_replacements(system, trial.constellation)
    if inherited:
        unused += inherited.fit(trial.constellation.runtime, trial.constellation.contracts)
        trial = replace(trial, fork_of=inherited.name)
    schemas = Schemas(trial.constellation)
    admitted, duties = plan_admitted(system, schemas, CloneOptions()), Duties(schemas)
    plan, home = replace(admitted, recorded=duties.recorded, is_trial=True, halt_mark=watch.mark), watch.home
    seed = random.SystemRandom().randrange(SEEDS) if seed is None else seed
    plan = replace(plan, background=background_rules(trial.profile, trial.constellation, seed))
    passage = admit_trial(trial, plan, consent, observer.progress)

    def make() -> LiveClone:
        """The result has the warnings of a clone that came up. Those of one that did not may explain why."""
        warnings: list[Problem] = []
        try:
            state = inherited.folder(observer) if inherited else None
            return make_clone(replace(plan, state=state), home, name, observer.progress, warnings.append)
        except CloneError:
            for warning in warnings:
                observer.warn(warning)
            raise

    return run_trial(
        replace(trial, approver=passage.approver),
        duties,
        Clones(lambda: passage.guard(make), lambda: passage.guard_control(make)),
        seed,
        observer.progress,
        [*unused, *cautions(trial.constellation)],
        watch,
    )


def plan_admitted(system: System, schemas: Schemas, options: CloneOptions) -> Plan:
    """Plan the clone, unless its input, the policy or the proof forbids it."""
    part = schemas.system
    if not part.contracts:
        raise InputError("every service is listed under `skip`, so there is nothing to clone")
    ttl = (
        system.definition.settings.ttl
        if options.ttl is None
        else parsed_option("ttl", parse_positive_duration, options.ttl)
    )
    plan = plan_clone(system, part, os.environ, ttl=ttl, live=options.live, sealed=not any(openings(part)))
    plan = replace(plan, cluster=plan_cluster(part, live=options.live))
    findings, problems = examine(part, Prover(schemas))
    if problems:
        raise InputError(*problems)
    if refused := refusals(part):
        raise PolicyError(*refused)
    if broken := [edge_problem(found) for found in findings if found.edge.verdict == "incompatible"]:
        raise IncompatibleError(*broken)
    return plan


def parsed_option(name: str, parse: Callable[[object], Parsed], value: str) -> Parsed:
    try:
        return parse(value)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
