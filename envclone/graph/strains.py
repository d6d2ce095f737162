"""Whether a service can take a fault on its limits, files or secrets, as far as is known before anything starts."""

import dataclasses
import os
import sys
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from envclone.faults.rotate import Rotate
from envclone.faults.service import Damage, FillDisk, LimitCpu, LimitMemory, RunCommand, strain_of
from envclone.graph.containers import container_of
from envclone.graph.plan import DATA_FOLDER, FaultPlan, service_of
from envclone.graph.planning import wired_environment
from envclone.graph.referents import find_referent
from envclone.graph.system import System
from envclone.model.contract import Contract
from envclone.model.references import references_in
from envclone.model.section import InvalidKeyError
from envclone.model.suggest import suggest
from envclone.model.target import Target

Instances = tuple[tuple[str, int], ...]
OWN_DATA = "${self.data}"
PTRACE_SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")
READ_AT_FIRST_START = (
    "POSTGRES_PASSWORD", "MYSQL_PASSWORD", "MYSQL_ROOT_PASSWORD", "MARIADB_PASSWORD", "MARIADB_ROOT_PASSWORD",
    "MONGO_INITDB_ROOT_PASSWORD", "RABBITMQ_DEFAULT_PASS",
)  # fmt: skip


def on_services(plan: FaultPlan, target: Target, system: System, instances: Callable[[], Instances]) -> FaultPlan:
    """Raises ValueError with the remedy."""
    owner = system.contracts.get(service_of(plan.target))
    if isinstance(plan.fault, Rotate) and owner and not owner.run and not owner.stack:
        return dataclasses.replace(plan, fault=_rotation(plan.fault, owner, system))
    plan = dataclasses.replace(plan, instances=instances())
    for name in dict.fromkeys(name for name, _ in plan.instances):
        contract = system.contracts[name]
        if isinstance(plan.fault, Rotate):
            if target.subject.replica is not None:
                raise ValueError(f"the replicas of {name!r} share their secrets; write {name!r} in place of '{target}'")
            plan = dataclasses.replace(plan, fault=_rotation(plan.fault, contract, system))
        else:
            _check(plan, contract, system)
    return plan


def _check(plan: FaultPlan, contract: Contract, system: System) -> None:
    name = contract.service
    options = contract.compose.options if contract.compose and system.in_container(name) else {}
    match strain_of(plan.fault):
        case LimitCpu(share) if 0 < (own := options.get("cpus", 0)) <= share:
            raise InvalidKeyError("share", f"{name!r} already has only {own:.0%} of a core; give a smaller `share`")
        case LimitMemory(int(limit)) if 0 < (own := options.get("mem_limit", 0)) <= limit:
            raise InvalidKeyError("limit", f"{name!r} is already limited to {own >> 20}MiB; give a smaller `limit`")
        case FillDisk(path):
            if not system.in_container(name) and (obstacle := why_untraceable()):
                raise InvalidKeyError("kind", f"{plan.kind} acts on a process {obstacle}; use `--runtime docker`")
            if options.get("pid"):
                problem = f"{name!r} shares its processes with others, so {plan.kind} cannot tell which are its own"
                raise InvalidKeyError("kind", f"{problem}; remove `pid:` from it")
            _check_path(path, contract, system)
        case Damage(path):
            _check_path(path, contract, system)
            if not system.in_container(name) and not _names_its_data(contract):
                problem = f"{name!r} has no data to damage, since its contract never names {OWN_DATA}"
                raise InvalidKeyError("kind", f"{problem}; keep its files there")
        case RunCommand(run, undo):
            _check_references("run", run, contract, system)
            _check_references("undo", undo, contract, system)


def why_untraceable() -> str | None:
    """Why the processes of this machine cannot be traced, as a full disk needs."""
    if sys.platform != "linux":
        return "only on Linux"
    try:
        scope = int(PTRACE_SCOPE.read_text())
    except (OSError, ValueError):
        return None
    # Root is exempt from all but the last scope.
    if scope > (0 if os.geteuid() else 2):
        return f"only where kernel.yama.ptrace_scope is 0, and here it is {scope}"
    return None


def _names_its_data(contract: Contract) -> bool:
    return "self.data" in references_in([text for _, text in contract.texts_and_values()])


def _check_path(path: str | None, contract: Contract, system: System) -> None:
    name = contract.service
    if path is None:
        return
    if any(references_in(path.removeprefix(OWN_DATA))):
        raise InvalidKeyError("path", f"a path may start with {OWN_DATA}, and holds no other reference")
    _check_references("path", path, contract, system)
    if not system.in_container(name):
        if path.startswith("/"):
            problem = f"{name!r} is a process, so {path} is a path of this machine and not of the clone"
            raise InvalidKeyError("path", f"{problem}; write one inside {OWN_DATA}")
        return
    inside = PurePosixPath(path.replace(OWN_DATA, DATA_FOLDER))
    above = [mount for mount in container_of(contract, system, {}).mounts if inside.is_relative_to(mount.target)]
    if above and (mount := max(above, key=lambda mount: len(mount.target))).external:
        problem = f"{path} is in the external volume {mount.source!r}, which is not the clone's"
        raise InvalidKeyError("path", f"{problem}; make it an ordinary volume")


def _check_references(key: str, text: object, contract: Contract, system: System) -> None:
    name = contract.service
    for reference in references_in(text):
        try:
            if reference.startswith(("env.", "item.", "saved.")):
                raise LookupError("a fault has only the service's references; use a variable of its `run.env`")
            referent = find_referent(reference, system.contracts, name)
            used = {(link.producer, link.product) for link in system.links_from[name]}
            is_used = any(referent.service == owner and referent.product in (product, None) for owner, product in used)
            if referent.service != name and referent.attribute != "public_url" and not is_used:
                raise LookupError(f"{name!r} does not consume that")
            if reference == "self.data" and system.in_container(name) and not _names_its_data(contract):
                raise LookupError(f"the container of {name!r} has no such folder, since its contract never names it")
        except LookupError as error:
            raise InvalidKeyError(key, f"${{{reference}}}: {error}") from None


def _rotation(fault: Rotate, contract: Contract, system: System) -> Rotate:
    """With its secret named."""
    name, run = contract.service, contract.run
    own = run.secrets if run else ()
    choices = [*own, *(key for key, product in contract.provides.items() if product.aws == "secretsmanager:secret")]
    if not choices:
        raise ValueError(
            f"{name!r} has no secret to rotate; list one in run.secrets, or provide a secretsmanager:secret"
        )
    if (secret := fault.secret or (choices[0] if len(choices) == 1 else None)) is None:
        raise InvalidKeyError("kind", f"{name!r} has several secrets; set `secret` to one of: {', '.join(choices)}")
    if secret not in choices:
        raise InvalidKeyError("secret", f"{name!r} has no secret {secret!r}; {suggest(secret, choices)}")
    if run is None:
        if fault.run:
            raise InvalidKeyError("run", f"{name!r} starts nothing in which a command could run")
        return dataclasses.replace(fault, secret=secret)
    _check_references("run", fault.run, contract, system)
    if secret in own:
        _check_own_secret(secret, fault, contract, system)
    return dataclasses.replace(fault, secret=secret)


def _check_own_secret(secret: str, fault: Rotate, contract: Contract, system: System) -> None:
    name, like = contract.service, contract.run and contract.run.like
    lender = system.contracts.get(like) if like else None
    if like and (lender is None or (lender.run and secret in lender.run.secrets)):
        raise ValueError(f"{name!r} is `like` {like!r}, and borrows its secrets; aim at {like!r}")
    environment = wired_environment(contract, system)
    for variable in () if fault.run else READ_AT_FIRST_START:
        if f"self.secrets.{secret}" in references_in(environment.get(variable)) and system.in_container(name):
            problem = f"a database reads {variable} only at its first start, so a restart would change nothing"
            raise InvalidKeyError("kind", f"{problem}; add `run`, a command that sets it to $ENVCLONE_NEW_SECRET")
    linked = {name, *(link.consumer for link in system.links if link.producer == name)}
    for guest, other in system.contracts.items():
        for host in sorted(other.compose.hosts & linked) if other.compose and system.in_container(guest) else ():
            problem = f"a new secret needs a new container for {host!r}, whose network or volumes {guest!r} shares"
            raise InvalidKeyError("kind", f"{problem}; give {guest!r} its own")
