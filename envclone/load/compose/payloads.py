"""The secrets and configs that a service or its build is given."""

import posixpath
from collections.abc import Iterator

from envclone.load.compose.node import Node
from envclone.load.compose.resources import Resources
from envclone.model.container import Payload


def payloads_of(service: str, uses: Node, kind: str, folder: str, resources: Resources) -> Iterator[Payload]:
    """`folder` is where a target that is not absolute goes."""
    findings = resources.findings
    for use in uses.members:
        source = use.get("source")
        if source is None or not (resource := resources.look_up(kind, source, service, use.location)):
            continue
        node = resource.node
        text = node.get("content") if "content" in node.entries else node.get("text")
        if node.get("file") is None and text is None:
            if variable := node.get("environment"):
                findings.unset(variable, node.child("environment").location, f"{kind}.{resource.key} is left out")
            else:
                reason = "only a swarm holds those; give it a file or a variable"
                findings.ignore(f"an external {kind[:-1]}", reason, service, node.location)
            continue
        if node.get("template_driver"):
            findings.ignore("template_driver", "only a swarm uses it", service, node.child("template_driver").location)
        yield Payload(
            name=resource.key,
            target=posixpath.join(folder, use.get("target") or resource.key),
            file=node.get("file"),
            text=text,
            is_secret=kind == "secrets",
            uid=_owner(service, use.child("uid"), resources),
            gid=_owner(service, use.child("gid"), resources),
            mode=use.get("mode"),
            location=use.location,
        )


def _owner(service: str, node: Node, resources: Resources) -> int | None:
    if node.value and node.value.isdecimal() and len(node.value) <= 10:
        return int(node.value)
    if node.value:
        resources.findings.ignore("a uid or gid", "it is not a number", service, node.location)
    return None
