"""Files into one model: interpolation, `include`, `extends` and merging, in Compose's order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from envclone.load.compose.dotenv import with_files
from envclone.load.compose.findings import Findings
from envclone.load.compose.interpolation import interpolate
from envclone.load.compose.merging import KeyPath, merge, take_tags, without
from envclone.load.compose.node import Node
from envclone.load.compose.parsing import parse_documents
from envclone.load.compose.selection import default_env_file
from envclone.load.compose.shapes import Scope, conform
from envclone.load.compose.shorthands import REMOTE
from envclone.load.compose.specification import FILE, SERVICE
from envclone.load.compose.values import host_path
from envclone.model.errors import InputError, Location, Problem
from envclone.model.suggest import suggest

SECTIONS = ("services", "networks", "volumes", "secrets", "configs")
LONGEST_CHAIN = 50


@dataclass(frozen=True)
class _Source:
    """The services of one file, as `extends` finds them."""

    path: Path
    scope: Scope
    services: dict[str, Node]
    cleared: list[KeyPath]
    conformed: bool


class Assembly:
    def __init__(self, findings: Findings) -> None:
        self.whole = True
        """False once a part is missing. What refers to that part cannot be judged."""
        self._findings = findings
        self._documents: dict[Path, list[Node]] = {}

    def documents(self, path: Path, named_at: Location | None = None) -> list[Node]:
        if path not in self._documents:
            try:
                text = self._findings.read(path, named_at)
                self._documents[path] = parse_documents(text, self._findings.shown(path), self._findings)
            except InputError as error:
                self._give_up(*error.problems)
                return []
        return self._documents[path]

    def project(
        self, files: Sequence[Path], folder: Path, variables: Mapping[str, str], including: tuple[Path, ...] = ()
    ) -> Node:
        scope = Scope(folder, variables, self._findings)
        model = Node(None, Location(self._findings.shown(files[0])))
        for path in files:
            for document in self.documents(path):
                self._findings.spend("documents", 1, document.location)
                cleared: list[KeyPath] = []
                own = conform(take_tags(interpolate(document, variables, self._findings), cleared), FILE, scope)
                included = Node(None, own.location)
                for entry in own.child("include").members:
                    included = _import(self._included(entry, scope, (*including, path)), included, [])
                own = _import(included, own, cleared)
                if services := own.child("services").entries:
                    source, others = _Source(path, scope, services, cleared, True), dict[Path, _Source]()
                    extended = {name: self._extended(name, source, others, ()) for name in services}
                    own = own.holding(own.entries | {"services": own.child("services").holding(extended)})
                model = merge(without(model, cleared), own)
        return _with_default_contexts(model, folder)

    def _included(self, entry: Node, scope: Scope, chain: tuple[Path, ...]) -> Node:
        nothing = Node(None, entry.location)
        paths = [self._local(node, scope) for node in entry.child("path").members]
        files = [path for path in paths if path and self.documents(path, entry.location)]
        if not files:
            return nothing
        if len(chain) > LONGEST_CHAIN:
            self._give_up(Problem("too-large", f"more than {LONGEST_CHAIN} files include each other", entry.location))
            return nothing
        if any(path in chain for path in files):
            loop = " -> ".join(map(self._findings.shown, (*chain, *files)))
            self._give_up(Problem("cycle", f"files include each other without end: {loop}", entry.location))
            return nothing
        folder = entry.get("project_directory") or files[0].parent
        env_files = list(entry.values("env_file")) or default_env_file(folder, self._findings)
        variables = with_files(scope.variables, env_files, self._findings, entry.location)
        return self.project(files, folder, variables, chain)

    def _extended(
        self, name: str, source: _Source, others: dict[Path, _Source], chain: tuple[tuple[Path, str], ...]
    ) -> Node:
        service = source.services[name]
        if not source.conformed:
            service = conform(service, SERVICE, source.scope.inside(f"services.{name}"))
        extends, own = service.child("extends"), without(service, [("extends",)])
        if extends.value is None:
            return service
        home = self._source(extends.child("file"), source, others) if extends.get("file") else source
        if home is None:
            return own
        base_name, chain = extends.get("service") or "", (*chain, (source.path, name))
        if base_name not in home.services:
            message = f"{name!r} extends {base_name!r}, which is not in {self._findings.shown(home.path)}"
            choices = suggest(base_name, home.services)
            self._give_up(Problem("unknown-service", f"{message}; {choices}", extends.location))
            return own
        if len(chain) > LONGEST_CHAIN:
            message = f"more than {LONGEST_CHAIN} services extend each other"
            self._give_up(Problem("too-large", message, extends.location))
            return own
        if (home.path, base_name) in chain:
            loop = " -> ".join([*(link for _, link in chain), base_name])
            self._give_up(Problem("cycle", f"services extend each other without end: {loop}", extends.location))
            return own
        base = self._extended(base_name, home, others, chain)
        self._findings.spend("values", base.size(), extends.location)
        base = without(base, [path[2:] for path in source.cleared if path[:2] == ("services", name) and path[2:]])
        return replace(merge(base, own), location=service.location)

    def _source(self, file: Node, source: _Source, others: dict[Path, _Source]) -> _Source | None:
        if not (path := self._local(file, source.scope)):
            return None
        if path not in others:
            if not (documents := self.documents(path, file.location)) and not self.whole:
                return None
            scope = replace(source.scope, folder=path.parent)
            cleared: list[KeyPath] = []
            services: dict[str, Node] = {}
            for document in documents:
                filled = take_tags(interpolate(document, scope.variables, self._findings), cleared)
                services |= filled.child("services").entries
            others[path] = _Source(path, scope, services, cleared, False)
        return others[path]

    def _local(self, node: Node, scope: Scope) -> Path | None:
        if REMOTE.match(node.value):
            message = "only files on this machine are read; fetch this one, and name its path"
            self._give_up(Problem("unsupported", message, node.location))
            return None
        path: Path | None = conform(node, host_path, scope).value
        return path

    def _give_up(self, *problems: Problem) -> None:
        self._findings.problems.extend(problems)
        self.whole = False


def _import(included: Node, own: Node, cleared: list[KeyPath]) -> Node:
    """Add an included project's resources to a file's own, which are merged over them."""
    sections = {}
    for key in SECTIONS:
        mine, theirs = own.child(key).entries, included.child(key).entries
        for name in mine.keys() & theirs.keys():
            # The same file may be reached along two paths.
            if mine[name].plain() != theirs[name].plain():
                base = without(included, cleared).child(key, name)
                mine = mine | {name: merge(base, mine[name])}
        if theirs:
            sections[key] = included.child(key).holding(theirs | mine)
    return own.holding(own.entries | sections)


def _with_default_contexts(model: Node, folder: Path) -> Node:
    services = {}
    for name, service in model.child("services").entries.items():
        build = service.child("build")
        if build.value is not None and "context" not in build.entries:
            services[name] = service.holding({"build": build.holding({"context": build.holding(folder)})})
    return merge(model, model.holding({"services": model.holding(services)})) if services else model
