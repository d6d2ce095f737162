"""Whether the policy lets a clone reach the third parties that its contracts name."""

from collections.abc import Iterator

from envclone.graph.external_plan import Origin
from envclone.graph.system import System
from envclone.hub.network.outside import may_reach
from envclone.model.errors import Problem
from envclone.policy.refusals import as_list


def forbidden_externals(system: System) -> Iterator[Problem]:
    """A replay reaches nothing, so it needs no leave."""
    settings = system.definition.settings
    allow, never = settings.policy.allow, settings.policy.never
    for name, contract in system.contracts.items():
        if contract.external is None or contract.external.mode == "replay":
            continue
        origin, location = Origin.of(contract.external.url), contract.origin.at("external", "url")
        if pattern := next((p for p in never if may_reach(origin.host, origin.port, [p], ())), None):
            rule = f"policy.never forbids {pattern!r} ({settings.origin.at('policy', 'never')})"
            yield Problem("forbidden-host", f"{name!r} is at {origin.authority}, and {rule}", location)
        elif not may_reach(origin.host, origin.port, allow, never):
            message = (
                f"{name!r} is at {origin.authority}, which policy.allow does not name. Replay it from a file, or put "
                f"this in envclone.yaml, or merge it in:\n  policy: {{allow: {as_list((*allow, origin.authority))}}}"
            )
            yield Problem("not-allowed", message, location)
