"""The strains that a fault asks for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from envclone.clones.keeper.strains.commands import CommandPair, Commands
from envclone.clones.keeper.strains.files import Corruption, FullFolders
from envclone.clones.keeper.strains.limits import CpuLimit, MemoryLimit
from envclone.clones.keeper.strains.rotation import Rotation
from envclone.clones.keeper.strains.strain import InForce
from envclone.faults.service import Damage, FillDisk, LimitCpu, LimitMemory, RenewSecret, RunCommand, Strain
from envclone.graph.plan import FaultPlan, service_of

if TYPE_CHECKING:
    from envclone.clones.keeper.fleet import Fleet


def strains_of(strain: Strain, plan: FaultPlan, seed: str, fleet: "Fleet") -> Sequence[InForce]:
    if isinstance(strain, RenewSecret):
        owners = dict.fromkeys(name for name, _ in plan.instances) or [service_of(plan.target)]
        return [Rotation(strain, owner, fleet) for owner in owners]
    kind, fault = plan.kind, object()

    def on(instance: tuple[str, int]) -> InForce:
        replica, lookup = fleet.replicas[instance], fleet.wiring.lookup(*instance)
        match strain:
            case LimitCpu(share):
                return CpuLimit(kind, replica, share)
            case LimitMemory(limit):
                return MemoryLimit(kind, replica, limit)
            case FillDisk(path):
                return FullFolders(kind, replica, path, lookup)
            case Damage(pattern):
                return Corruption(kind, replica, pattern, lookup, seed, fleet.damaged, fault)
            case RunCommand():
                return CommandPair(kind, replica, strain, Commands(replica, instance, fleet.wiring))

    return [on(instance) for instance in plan.instances]
