"""A system with one variable of one service set."""

from dataclasses import replace

from envclone.api.candidates.outcomes import DroppedError
from envclone.graph.planning import wired_environment
from envclone.graph.system import System
from envclone.model.definition import Definition
from envclone.model.references import literal


def with_setting(system: System, service: str, key: str, value: str) -> Definition:
    """The value is text: it refers to nothing."""
    definition, contract = system.definition, system.contracts[service]
    if (run := contract.run) is None or contract.external or contract.stack:
        raise DroppedError("invalid", f"{service} runs no program of its own, so it has no environment")
    if key in wired_environment(contract, system) and key not in run.env:
        raise DroppedError("invalid", f"{key} is what the clone gives {service}, as its contract says")
    container = contract.compose
    if container and key not in run.env:
        # Among Compose's own, where an address counts as an edge.
        changed = contract.with_compose(replace(container, environment={**container.environment, key: value}))
    else:
        changed = contract.model_copy(update={"run": run.model_copy(update={"env": run.env | {key: literal(value)}})})
    return replace(definition, contracts={**definition.contracts, service: changed})
