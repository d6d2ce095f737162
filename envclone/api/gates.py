"""The policy's gates, which every trial and every fault on a live clone passes. A refusal is a PolicyError."""

import fcntl
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.api.consent import Consent
from envclone.api.safeguards.governing import current_settings
from envclone.api.safeguards.images import killed_with_volumes
from envclone.api.safeguards.passage import Passage, failing_closed
from envclone.api.safeguards.subjects import fault_subject, trial_subject, with_duration
from envclone.clones.live import LiveClone
from envclone.clones.making import Progress
from envclone.clones.owner import current_owner
from envclone.clones.quota import require_room
from envclone.graph.plan import FaultPlan, Plan
from envclone.graph.system import System
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, InputError, PolicyError
from envclone.model.settings import Settings

if TYPE_CHECKING:
    from envclone.trials.planning import TrialPlan


def admit_clone(plan: Plan, replacing: str | None = None, owner: str | None = None) -> None:
    """An early look, before anything is removed or anyone is told. The count that decides is the keeper's."""
    if plan.most_clones is not None:
        with failing_closed("limits.clones"):
            clones = CloneLedger(Home.of_user()).all(str(plan.project))
            others = (clone for clone in clones if clone.name != replacing)
            require_room(owner or current_owner(), plan.most_clones, others)


def admit_trial(
    trial: "TrialPlan", plan: Plan, consent: Consent, progress: Progress, owner: str | None = None
) -> Passage:
    """Make its clones through the `guard` of what this returns."""
    admit_clone(plan, owner=owner)
    passage = Passage(trial_subject(trial), trial.constellation.definition.settings, plan.project)
    passage.clear(consent, progress)
    return passage


@contextmanager
def admitted_fault(
    live: LiveClone,
    constellation: System,
    fault: FaultPlan,
    in_force: Callable[[], Iterable[FaultPlan]],
    consent: Consent,
) -> Iterator[FaultPlan]:
    """Gives the fault with its duration, to be added inside the block. `in_force` lists those that have not ended."""
    settings = settings_over(live, constellation)
    adds_up = settings.policy.limits.services is not None or settings.policy.goes_by_colour
    with _alone_on(live) if adds_up else nullcontext():
        passage = fault_passage(live, constellation, fault, list(in_force()) if adds_up else [], settings)
        passage.clear(consent, lambda subject, text, done: None)
        with passage.refunding((PolicyError, InputError)):
            yield passage.subject.attempt.faults[0]


def fault_passage(
    live: LiveClone, constellation: System, fault: FaultPlan, beside: Sequence[FaultPlan], settings: Settings
) -> Passage:
    policy = settings.policy
    with failing_closed("ladder" if policy.ladder else "approve"):
        storing = killed_with_volumes(live.record, [fault, *beside]) if policy.goes_by_colour else []
    subject = fault_subject(live.record, constellation, with_duration(fault, policy), beside, storing)
    return Passage(subject, settings, Path(live.record.project))


def settings_over(live: LiveClone, constellation: System) -> Settings:
    """As they are now. A clone whose project has been moved or deleted keeps those that it was made under."""
    project = Path(live.record.project)
    return current_settings(project) if project.is_dir() else constellation.definition.settings


@contextmanager
def _alone_on(live: LiveClone) -> Iterator[None]:
    """So that two faults that are added at once are judged together."""
    try:
        folder = os.open(live.folder.logs, os.O_RDONLY)
    except OSError as error:
        raise CloneError(f"the clone {live.record.name} is no longer there: {error.strerror}") from None
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
