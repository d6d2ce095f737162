"""Production's Compose file. Its variables and env files are production's, so none is read or asked for."""

import os
import re
from pathlib import Path

from envclone.drift.production import Gap, Production, Service
from envclone.load.compose.assembly import Assembly
from envclone.load.compose.findings import Findings, TooLargeError
from envclone.load.compose.interpolation import NAME
from envclone.load.compose.node import Node
from envclone.load.compose.resources import Resources
from envclone.load.compose.service import container_of
from envclone.model.container import Container
from envclone.model.errors import InputError, Location

UNKNOWN = "envclone-unknown"
"""The value of every variable. A default would not do, since production may have set another value."""
NO_FILE = Path(os.devnull)
VARIABLE = re.compile(rf"\$\{{?({NAME})")
FATAL = ("syntax", "repeated-key", "too-large", "unreadable", "cycle", "unknown-service", "unsupported")
"""The problems after which too much would be missing. The others may quote a value, so they are never shown."""


class _WithoutSurroundings(Findings):
    def __init__(self, root: Path) -> None:
        # Only files of variables are looked for through `lent`.
        super().__init__(root, lambda path: NO_FILE)
        self.named: dict[str, str] = {}
        self.variable_lines: set[Location] = set()

    def read(self, path: Path, named_at: Location | None) -> str:
        if path == NO_FILE:
            return ""
        text = super().read(path, named_at)
        for number, line in enumerate(text.split("\n"), 1):
            if names := VARIABLE.findall(line):
                self.named |= dict.fromkeys(names, UNKNOWN)
                self.variable_lines.add(Location(self.shown(path), number))
        return text


def read_compose(path: Path) -> Production:
    path = path.absolute()
    findings = _WithoutSurroundings(Path.cwd())
    assembly = Assembly(findings)
    try:
        model = assembly.project([path], path.parent, findings.named)
        if fatal := [problem for problem in findings.problems if problem.code in FATAL]:
            raise InputError(*fatal)
        resources, nodes = Resources(model, "production", findings), model.child("services").entries
        containers = {key: container_of(key, node, findings.named, resources) for key, node in nodes.items()}
    except TooLargeError as error:
        raise InputError(*error.problems) from None
    services = [_service(key, nodes[key], container) for key, container in containers.items()]
    places = sorted({each.location for each in findings.problems if each.location} - findings.variable_lines)
    gaps = [Gap("file", str(place), "Compose would refuse this line, so it is left out") for place in places]
    return Production("Compose", services, gaps=gaps)


def _service(name: str, node: Node, container: Container) -> Service:
    aliases = [alias for place in container.networks.values() for alias in place.aliases]
    service = Service(
        name,
        [each for each in (container.container_name, container.options.get("hostname"), *aliases) if each],
        container.image,
        container.replicas,
        {key: None if value is None or UNKNOWN in value else value for key, value in container.environment.items()},
        " ".join((*(container.entrypoint or ()), *(container.command or ()))),
        set(container.depends_on),
    )
    if not container.image or UNKNOWN in container.image:
        service.unknown["image"] = "a variable decides it" if container.image else "production builds it"
    stated = (("scale", node), ("replicas", node.child("deploy")))
    if node.get("deploy", "mode") == "global":
        service.unknown["replicas"] = "production runs one on each node"
    elif any(key in holder.entries and holder.get(key) is None for key, holder in stated):
        service.unknown["replicas"] = "a variable decides it"
    if "env_file" in node.entries:
        service.unknown["settings"] = "production's env_file is not read"
    return service
