"""Which clones can be copied or renewed, and which plans a running clone can become."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from envclone.cloud import saved
from envclone.graph.plan import Plan, ServicePlan
from envclone.ledger.home import CloneFolder
from envclone.model.errors import InputError, Problem

RENEWALS_FILE = "renewals"


def can_become(old: Plan, new: Plan) -> bool:
    """Whether `LiveClone.renew` takes a clone of `old` to `new`. If not, `new` needs a clone of its own.

    Code, images, commands, settings and the project's folder may differ. Services, ports, edges and networks may not.
    """
    # The hub has the certificates of the first plan, and a recording belongs to one plan's trial.
    has_own_gateway = any(s.external and (s.external.intercept or s.external.record) for s in new.services)
    if has_own_gateway or not saved.is_renewable(old.cloud) or any(service.stack for service in old.services):
        return False
    return _shape(old) == _shape(new) and (old.runtime == "process" or _suits_containers(old, new))


def require_copyable(plan: Plan) -> None:
    """Raises InputError, naming the part whose state no state folder can hold."""
    _refuse_stacks(plan, "copied")
    saved.require_copyable(plan.cloud)


def require_renewable(plan: Plan, state: Path | None = None) -> None:
    """Raises InputError, naming the part that cannot be put back to that state."""
    _refuse_stacks(plan, "reset")
    saved.require_renewable(plan.cloud, state)


def note_renewal(clone: CloneFolder) -> None:
    """For those who follow its logs, and should not have to keep asking its keeper."""
    with suppress(OSError), (clone.path / RENEWALS_FILE).open("ab") as tally:
        tally.write(b".")


def renewals_of(clone: CloneFolder) -> int:
    with suppress(OSError):
        return (clone.path / RENEWALS_FILE).stat().st_size
    return 0


def _refuse_stacks(plan: Plan, verb: str) -> None:
    why = "what it has made may lie outside the clone"
    if stacks := [service for service in plan.services if service.stack]:
        raise InputError(
            *(Problem("not-copyable", f"the stack {s.name} cannot be {verb}: {why}", s.location) for s in stacks)
        )


def _suits_containers(old: Plan, new: Plan) -> bool:
    from envclone.runtimes.containers.files.uncopyable import uncopyable
    from envclone.runtimes.containers.topology import have_same_layout

    return have_same_layout(old, new) and not any(uncopyable(old)) and not any(uncopyable(new))


def _shape(plan: Plan) -> object:
    """All that the hub, its ports and the networks are made from."""
    cloud = plan.cloud and (plan.cloud.kind, plan.cloud.which, plan.cloud.product, plan.cloud.region)
    return (
        (plan.runtime, plan.is_trial, plan.live, plan.sealed, plan.allow, plan.never, plan.compose_name),
        (plan.cluster, plan.absent_products, cloud, {(r.product, r.kind, r.name) for r in plan.resources}),
        {service.name: _shape_of_service(service) for service in plan.services},
    )


def _shape_of_service(service: ServicePlan) -> object:
    return (
        (service.runs, service.on_host, service.from_compose, service.job, service.replicas, bool(service.stack)),
        ([replace(port, ready_path=None) for port in service.ports], set(service.calls)),
        service.external and service.external.origin,
    )
