"""What in a trial's clone is not the real thing, and whether a fault hit it."""

from collections.abc import Iterator, Sequence

from envclone.clones.fault_state import FaultState
from envclone.graph.cloud_plan import CloudPlan
from envclone.graph.edge_profiles import in_force
from envclone.graph.mocks import imitation
from envclone.graph.plan import AWS, FaultPlan, service_of
from envclone.graph.system import System
from envclone.load.addresses import AddressBook
from envclone.model.contract import Contract
from envclone.model.references import references_in
from envclone.trials.planning import TrialPlan
from envclone.trials.result import StandIn


def stand_ins(plan: TrialPlan, states: Sequence[FaultState] = ()) -> tuple[StandIn, ...]:
    """`states` are those of the plan's faults, once they have run."""
    system, found = plan.constellation, list[StandIn]()
    hit = {name for fault, state in zip(plan.faults, states, strict=False) for name in _hit(fault, state, system)}
    if cloud := system.cloud:
        found.append(StandIn(AWS, _emulator(cloud), None in hit or cloud.service in hit - {None}))
    for name, contract in system.contracts.items():
        if (what := _in_place_of(contract, system)) and not (cloud and cloud.service == name):
            found.append(StandIn(name, what, name in hit))
    found += _absent(system)
    if plan.profile and (edges := len(in_force(plan.profile, system))):
        what = f"an edge profile, which simulates the latency and errors of {edges} edge{'s' * (edges > 1)}"
        found.append(StandIn(plan.profile.file, what, False))
    return tuple(found)


def _hit(fault: FaultPlan, state: FaultState, system: System) -> set[str | None]:
    """The services that it reached. None is the AWS emulator."""
    if not state.fired:
        return set()
    aimed_at = {_answerer(callee, system) for _, callee in fault.edges}
    if len(aimed_at) > 1:
        # The hub counts per fault, so of `a -> any` only those are known to be spared that were never called.
        callers = {caller for caller, _ in fault.edges}
        called = {_answerer(callee, system) for caller, callee in state.calls_at_end if caller in callers}
        aimed_at = aimed_at & called or aimed_at
    return aimed_at | {name for name, _ in fault.instances}


def _answerer(callee: str, system: System) -> str | None:
    owner, _, key = callee.rpartition(".")
    contract = system.contracts.get(service_of(owner))
    is_resource = contract and key in contract.provides and contract.provides[key].aws
    return None if callee == AWS or is_resource else service_of(owner)


def _emulator(cloud: CloudPlan) -> str:
    which = {
        "embedded": "the embedded ministack",
        "container": f"a container of {cloud.which or 'LocalStack'}",
        "shared": "a shared LocalStack",  # Its address may hold a password.
        "service": f"the Compose service {cloud.which}",
    }
    return f"an emulator of AWS: {which[cloud.kind]}"


def _in_place_of(contract: Contract, system: System) -> str | None:
    if contract.external:
        return contract.external.replay and f"a third party, replayed from {contract.external.replay}"
    if contract.run is None:
        return "a contract with no `run`, so nothing of it was started"
    if not contract.run.replicas:
        return "a service with no replicas, so nothing of it was started"
    image = contract.run.image or (contract.compose and contract.compose.image)
    return imitation(image) if image and system.in_container(contract.service) else None


def _absent(system: System) -> Iterator[StandIn]:
    namers: dict[str, set[str]] = {}
    book = AddressBook(system.definition.compose.services if system.definition.compose else {})
    for name, contract in system.contracts.items():
        for other in set(_named_by(contract, system, book)) - system.contracts.keys():
            namers.setdefault(other, set()).add(name)
    for name, users in sorted(namers.items()):
        why = "skipped" if name in system.definition.settings.skip else "left out"
        yield StandIn(name, f"{why}, though named by {', '.join(sorted(users))}", False)


def _named_by(contract: Contract, system: System, book: AddressBook) -> Iterator[str]:
    yield from (link.producer for link in system.links_from[contract.service])
    for _, text in contract.texts_and_values():
        public = (name for name in references_in(text) if name.endswith(".public_url"))
        yield from (name.rsplit(".", 2)[0] for name in public if not name.startswith(("self.", "env.")))
    if contract.compose and (compose := system.definition.compose):
        yield from contract.compose.depends_on
        if contract.service in compose.services:
            yield from (mention.service for mention in book.mentions(contract.service))
