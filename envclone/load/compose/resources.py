"""The networks, volumes, secrets and configs that a project declares, as its services look them up."""

from dataclasses import dataclass

from envclone.load.compose.findings import Findings
from envclone.load.compose.node import Node
from envclone.model.container import DEFAULT_NETWORK
from envclone.model.errors import Location
from envclone.model.suggest import suggest

SOURCES = {"secrets": ("file", "environment"), "configs": ("file", "environment", "content")}


@dataclass(frozen=True)
class Resource:
    key: str
    name: str
    """On the engine."""
    external: bool
    node: Node


class Resources:
    def __init__(self, model: Node, project: str, findings: Findings) -> None:
        self.findings = findings
        self._declared: dict[str, dict[str, Resource]] = {}
        for kind in ("networks", "volumes", "secrets", "configs"):
            implied = {DEFAULT_NETWORK: Node(None, model.location)} if kind == "networks" else {}
            by_name: dict[str, Resource] = {}
            self._declared[kind] = {}
            for key, node in (implied | model.child(kind).entries).items():
                resource = _resource(key, node, project)
                self._check(kind, resource)
                if kind not in SOURCES and not resource.external:
                    resource = by_name.setdefault(resource.name, resource)
                self._declared[kind][key] = resource

    def look_up(self, kind: str, key: str, service: str, location: Location) -> Resource | None:
        declared = self._declared[kind]
        if key not in declared:
            message = f"{service!r} uses {key!r}, which is not under the top-level `{kind}`; {suggest(key, declared)}"
            self.findings.refuse(f"unknown-{kind[:-1]}", message, location)
        return declared.get(key)

    def _check(self, kind: str, resource: Resource) -> None:
        node, path = resource.node, f"{kind}.{resource.key}"
        old_name = node.get("external", "name")
        if old_name and old_name != resource.name:
            self.findings.refuse("conflict", f"{path} has both name and external.name; keep name", node.location)
        if kind == "volumes" and resource.external and (extra := node.entries.keys() - {"name", "external"}):
            self.findings.refuse("conflict", f"{path} is external, so it cannot have {min(extra)}", node.location)
        if kind in SOURCES and node.value is not None:
            given = [key for key in SOURCES[kind] if key in node.entries]
            if len(given) > 1 or not (given or node.entries.keys() & {"external", "driver"}):
                message = f"{path} needs exactly one of: {', '.join(SOURCES[kind])}"
                self.findings.refuse("conflict", message, node.location)


def _resource(key: str, node: Node, project: str) -> Resource:
    external = node.get("external") not in (None, False)
    name = node.get("name") or node.get("external", "name") or (key if external else f"{project}_{key}")
    return Resource(key, name, external, node)
