"""What others can know of a clone's faults without asking its keeper."""

from typing import TYPE_CHECKING

from envclone.ledger.clones import FOR_TRIAL, CloneLedger
from envclone.ledger.home import Home
from envclone.model.errors import InputError, Problem

if TYPE_CHECKING:
    from envclone.clones.live import LiveClone


def open_faults(home: Home, clone_id: str) -> int | None:
    """How many are waiting, in force, or could not be lifted. None if that cannot be told."""
    try:
        return int(home.folder_of(clone_id).faults.read_text())
    except FileNotFoundError:
        return 0
    except (OSError, ValueError):
        return None


def is_for_trial(home: Home, clone_id: str) -> bool:
    return FOR_TRIAL in CloneLedger(home).resources(clone_id)


def refuse_trials_clone(live: "LiveClone") -> None:
    if is_for_trial(live.home, live.record.id):
        message = f"{live.record.name} belongs to a trial, whose faults cannot be changed; `envclone halt` ends it"
        raise InputError(Problem("trial-clone", message))
