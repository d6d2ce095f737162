"""The `aws/` part of a state folder, as far as the keeper and callers know it. The emulator writes the rest."""

import json
from collections.abc import Iterable
from pathlib import Path

from envclone.graph.cloud_plan import CloudPlan
from envclone.graph.plan import ResourcePlan
from envclone.model.errors import CloneError, InputError, Problem

FORMAT = 1
MANIFEST = "manifest.json"


def saved_cloud(state: Path | None) -> Path | None:
    """None if that state has no AWS part, so that the emulator starts empty."""
    return state / "aws" if state and (state / "aws").exists() else None


def write_manifest(folder: Path, resources: Iterable[ResourcePlan]) -> None:
    made = sorted([resource.kind, resource.name] for resource in resources)
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, "resources": made}))


def saved_resources(state: Path | None) -> set[tuple[str, str]]:
    """The kind and name of each resource that had been made, subscribed and seeded when the state was saved."""
    if not (folder := saved_cloud(state)):
        return set()
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise CloneError("the AWS state was saved by a later version of envclone; upgrade, or take it again")
        return {(kind, name) for kind, name in manifest["resources"]}
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise CloneError(f"the saved AWS state in {folder} is damaged: {error}") from None


def require_copyable(cloud: CloudPlan | None) -> None:
    """Raises InputError unless the cloud's state can be saved and loaded."""
    if cloud and cloud.kind != "embedded":
        raise _refusal(cloud, "copied")


def is_renewable(cloud: CloudPlan | None) -> bool:
    """Whether it can be made as a new clone has it. A Compose service is, along with the other containers."""
    return not cloud or cloud.kind in ("embedded", "service")


def require_renewable(cloud: CloudPlan | None, state: Path | None) -> None:
    """Raises InputError unless the cloud can be put back to that state."""
    if cloud and not is_renewable(cloud):
        raise _refusal(cloud, "reset")
    if saved_cloud(state):
        require_copyable(cloud)


def _refusal(cloud: CloudPlan, verb: str) -> InputError:
    which = {"shared": "the shared LocalStack at", "container": "the LocalStack container of"}
    holder = f"{which.get(cloud.kind, 'the LocalStack service')} {cloud.which}"
    message = f"the AWS state in {holder} cannot be {verb}; only that of `cloud: embedded` can"
    return InputError(Problem("not-copyable", message, cloud.location))
