"""The constellation of a past trial, as far as it can be had again."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from envclone.api.history import past_trials
from envclone.api.reading import sound_project
from envclone.api.versions import Versions
from envclone.graph.system import System
from envclone.model.contract import Contract
from envclone.model.errors import InputError, Problem
from envclone.model.references import differs_by_clone
from envclone.model.suggest import suggest
from envclone.trials.result import TrialResult


def system_like(root: Path, trial_id: str, runtime: str | None, warn: Callable[[Problem], None]) -> System:
    """Each service at the trial's commit, and in the trial's image if the engine still has it."""
    trial = _find(root, trial_id)
    versions = Versions(trial.commit, trial.replaced, trial.refs, rebuilt=trial.services)
    try:
        whole, _ = sound_project(root, runtime=runtime or trial.runtime, versions=versions)
        part = whole.constellation(trial.services)
    except InputError as error:
        was_dirty = any(about.get("dirty") for about in trial.services.values())
        cause = ", which ran with changes that were not committed," if was_dirty else ""
        raise InputError(
            Problem("cannot-rebuild", f"the trial {trial.id}{cause} cannot be rebuilt"), *error.problems
        ) from None
    images = _kept_images(part, trial)
    for message in _differences(part, trial, images):
        warn(Problem("not-rebuilt", message))
    contracts = {name: _in_image(contract, images.get(name)) for name, contract in whole.contracts.items()}
    # Those that were not in the trial stay known, since a setting may name their public address.
    settings = whole.definition.settings.model_copy(update={"skip": tuple(contracts.keys() - part.contracts)})
    return System(replace(whole.definition, contracts=contracts, settings=settings), whole.links)


def _find(root: Path, trial_id: str) -> TrialResult:
    trials = past_trials(root)
    found = [trial for trial in trials if trial_id and trial.id.startswith(trial_id)]
    if len(found) != 1:
        choices = suggest(trial_id, (trial.id for trial in found or trials))
        message = f"{trial_id!r} is not the id of one trial in `envclone journal`; {choices}"
        raise InputError(Problem("unknown-trial", message))
    if not found[0].services:
        raise InputError(Problem("cannot-rebuild", f"the journal does not say what the trial {found[0].id} ran"))
    return found[0]


def _kept_images(part: System, trial: TrialResult) -> dict[str, str]:
    """One that was built with a clone's own address is of no use to another."""
    wanted = {
        name: image
        for name, about in trial.services.items()
        if (image := about.get("image")) and image.startswith("sha256:") and part.in_container(name)
        if (run := part.contracts[name].run) and not differs_by_clone(run.build_args)
    }
    if not wanted:
        return {}
    from envclone.runtimes.docker.endpoint import find_endpoint
    from envclone.runtimes.docker.engine import Engine
    from envclone.runtimes.docker.images import find_image

    engine = Engine(find_endpoint(os.environ))
    return {name: image for name, image in wanted.items() if find_image(engine, image)}


def _in_image(contract: Contract, image: str | None) -> Contract:
    if image is None or contract.run is None:
        return contract
    pinned = contract.model_copy(update={"run": contract.run.model_copy(update={"image": image, "build": None})})
    return pinned.with_compose(replace(pinned.compose, pull_policy=None)) if pinned.compose else pinned


def _differences(part: System, trial: TrialResult, images: dict[str, str]) -> Iterator[str]:
    envers, ran = part.definition.envers, trial.services
    if trial.fork_of:
        yield f"the trial started from the state of the clone {trial.fork_of}, which this clone does not have"
    if unknown := [name for name in ran if name not in envers]:
        yield f"the trial ran {', '.join(unknown)} from no commit, so this clone has their files of today"
    if dirty := [name for name in ran if name in envers and ran[name].get("dirty")]:
        kept = ", but for what their images hold" if images.keys() & set(dirty) else ""
        yield (
            f"the trial ran {', '.join(dirty)} with changes that were not committed, which cannot be rebuilt; "
            f"this clone has commit {envers[dirty[0]].commit[:12]} without them{kept}"
        )
    for name, about in ran.items():
        if name in envers and about.get("commit") not in (None, envers[name].commit):
            yield f"{name} ran commit {about['commit'][:12]} of its own repository, which may have moved since"
        if about.get("image") and name not in images:
            yield f"{name} ran the image {about['image'][:19]}, which cannot be used again; it may now get another"
