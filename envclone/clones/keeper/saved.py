"""A state folder's `clone.json`, and the place of each process's data in it."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from envclone.graph.plan import Plan
from envclone.ledger.home import CloneFolder
from envclone.model.errors import InputError, Problem

FORMAT = 1
FILE = "clone.json"


@dataclass(frozen=True)
class Saved:
    secrets: Mapping[tuple[str, str], str] = field(default_factory=dict, repr=False)
    """By owner and name. A copied database still wants its password."""
    jobs: Mapping[str, str] = field(default_factory=dict)
    """The fingerprint of each job whose work the state holds."""


def saved_data(state: Path, service: str) -> Path:
    return state / "data" / CloneFolder(state).of_service(service).name


def write_saved(state: Path, plan: Plan, saved: Saved) -> None:
    secrets = [[*key, value] for key, value in saved.secrets.items()]
    content = {"format": FORMAT, "places": _places(plan), "secrets": secrets, "jobs": saved.jobs}
    with os.fdopen(os.open(state / FILE, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        json.dump(content, file)


def read_saved(plan: Plan) -> Saved:
    """That of the plan's state. Raises InputError if it is damaged, or does not fit."""
    if plan.state is None:
        return Saved()
    try:
        content = json.loads((plan.state / FILE).read_bytes())
        if content["format"] != FORMAT:
            raise InputError(Problem("bad-state", "the state was saved by another version of envclone; save it again"))
        places, jobs = dict(content["places"]), dict(content["jobs"])
        secrets = {(str(owner), str(name)): str(value) for owner, name, value in content["secrets"]}
    except (OSError, ValueError, LookupError, TypeError) as error:
        why = getattr(error, "strerror", None) or "it is not as envclone wrote it"
        raise InputError(Problem("bad-state", f"the saved state is damaged: {plan.state / FILE}: {why}")) from None
    if misfits := [
        Problem("bad-state", f"the state of {name} was saved from a {places[name]}, and does not fit a {place}")
        for name, place in _places(plan).items()
        if places.get(name, place) != place
    ]:
        raise InputError(*misfits)
    return Saved(secrets, jobs)


def _places(plan: Plan) -> dict[str, str]:
    return {service.name: "process" if service.on_host else "container" for service in plan.services if service.runs}
