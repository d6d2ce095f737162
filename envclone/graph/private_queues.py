"""A queue that only its owner uses has no edge, but during a rollout it joins the owner's two versions."""

from collections.abc import Container, Iterator

from envclone.graph.flows import Flows
from envclone.graph.proof import Finding, Prover, finding
from envclone.graph.system import Link

UNSTATED = (
    "its schema has changed so that old and new copies of {0} would not understand each other; "
    "if {0} writes and reads this queue, state its `sends` and `expects` under `consumes`"
)


def private_queues(prover: Prover, old: Flows, services: Container[str]) -> Iterator[Finding]:
    """No contract says that the owner both writes and reads, so what would be a break is `unknown`."""
    new = prover.flows
    readers = {new: _private(new), old: _private(old)}
    for name, link in readers[new].items():
        if link.consumer not in services or name not in readers[old]:
            continue
        schemas = ((version.schemas, version.schemas.expected(readers[version][name])) for version in (old, new))
        before, after = (named and each.fingerprint(named) for each, named in schemas)
        for reader, writer in ((old, new), (new, old)) if before != after else ():
            (flow,) = writer.meeting(readers[reader][name], reader.schemas)
            outcome = prover.decide(flow, enveloped=False)
            if outcome.verdict == "incompatible":
                reasons = (*outcome.reasons, UNSTATED.format(link.consumer))
                outcome = outcome._replace(verdict="unknown", witness=None, reasons=reasons)
            yield finding(link, [outcome], reader.schemas, writer.schemas)


def _private(version: Flows) -> dict[str, Link]:
    """For each such queue, the link by which its owner would read it."""
    links = version.system.links
    used = {link.callee for link in links} | {f"{link.consumer}.{link.queue}" for link in links if link.queue}
    own = (
        Link(service, service, name, contract.origin.at("provides", name), expects=product.schema_file)
        for service, contract in version.system.contracts.items()
        for name, product in contract.provides.items()
        if contract.run and product.aws == "sqs:queue" and product.schema_file
    )
    return {link.callee: link for link in own if link.callee not in used}
