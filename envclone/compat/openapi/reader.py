"""Reading a document of any version into the model."""

import re
from collections.abc import Iterator
from itertools import islice, product

from envclone.compat.limits import Undecided
from envclone.compat.openapi.model import Api, Operation, Parameter, Response
from envclone.compat.openapi.read_messages import Messages2, Messages3
from envclone.compat.openapi.read_security import read_security
from envclone.compat.openapi.vocabulary import METHODS, require_known_keys
from envclone.compat.references import Node, root_of
from envclone.compat.side import Side

STATUS = re.compile(r"[1-5]([0-9][0-9]|XX)")
VARIABLE = re.compile(r"\{([^{}]*)\}")
ORIGIN = re.compile(r"^([^/]*//[^/]*|[^/]*[.:][^/]*|localhost)")
MOST_BASES = 64
# The media types of the body and the reply say these.
IMPLIED = (("header", "accept"), ("header", "content-type"))


def api_of(side: Side) -> Api:
    """The whole document, whatever the side's fragment. Its schemas are not looked into."""
    return side.loaded(_read)


def version_of(root: Node) -> str:
    root.expect(dict)
    node = root.get("swagger" if "swagger" in root.value else "openapi")
    version = ".".join(f"{node.value}.0".split(".")[:2])
    if version in (("2.0",) if "swagger" in root.value else ("3.0", "3.1")):
        return version
    if re.fullmatch(r"[3-9]\.\d+", version) and "swagger" not in root.value:
        raise Undecided(f"{node.place} says OpenAPI {node.value}, and only 2.0, 3.0 and 3.1 are read")
    raise node.error(f"{node.value!r:.40} is not a version; write swagger: '2.0', openapi: 3.0.3 or openapi: 3.1.0")


def _read(side: Side) -> Api:
    return _Reader(root_of(side)).api()


class _Reader:
    def __init__(self, root: Node) -> None:
        self._root, self._version = root, version_of(root)
        is_2 = self._version == "2.0"
        self._messages = Messages2(root) if is_2 else Messages3(self._version)
        self._schemes = root.get("securityDefinitions") if is_2 else root.get("components").get("securitySchemes")
        self._doubts: list[str] = []

    def api(self) -> Api:
        require_known_keys(self._root, "document", self._version)
        operations: list[Operation] = []
        for path, item in self._root.get("paths").resolved().members():
            if path.startswith("/"):
                operations += self._operations(path, item, depth=0)
            elif not path.startswith("x-"):
                raise item.error(f"the path {path!r} must start with '/'")
        hooks = self._root.get("webhooks").members()
        webhooks = tuple(each for name, item in hooks for each in self._operations(name, item, depth=1))
        return Api(self._root, self._version, tuple(operations), webhooks, tuple(self._doubts))

    def _operations(self, path: str, written: Node, depth: int) -> Iterator[Operation]:
        """`depth` is 0 for what the API serves, and 1 for what it calls."""
        try:
            target = written.resolved()
        except Undecided as undecided:
            self._doubts.append(str(undecided))
            return
        item = target.holding({key: node for holder in (target, written) for key, node in holder.members()})
        item.value.pop("$ref", None)
        require_known_keys(item, "path", self._version)
        for method in item.value:
            try:
                if method in METHODS:
                    yield self._operation(method, path, item, depth)
            except Undecided as undecided:
                self._doubts.append(str(undecided))

    def _operation(self, method: str, path: str, item: Node, depth: int) -> Operation:
        node = item.get(method).resolved()
        require_known_keys(node, "operation", self._version)
        parameters = {**self._parameters(item), **self._parameters(node)}
        inherits = node.get("security").value is None and self._root.get("security").value and depth == 0
        return Operation(
            node,
            method.upper(),
            path,
            *self._bases(node, item),
            parameters={key: each for key, each in parameters.items() if key[0] not in ("body", "formData")},
            body=self._messages.body(node, list(parameters.values())),
            responses=dict(self._responses(node)),
            security=read_security((self._root if inherits else node).get("security"), self._schemes.resolved()),
            callbacks=tuple(self._callbacks(node, depth)),
        )

    def _parameters(self, holder: Node) -> dict[tuple[str, str], Parameter]:
        parameters = (self._messages.parameter(node.resolved()) for node in holder.get("parameters").elements())
        return {key: each for each in parameters if (key := (each.location, each.name)) not in IMPLIED}

    def _responses(self, operation: Node) -> Iterator[tuple[str, Response]]:
        for status, node in operation.get("responses").resolved().members():
            if status == "default" or STATUS.fullmatch(status.upper()):
                yield status.replace("x", "X"), self._messages.response(node.resolved(), operation)
            elif not status.startswith("x-"):
                raise node.error(
                    f"{status!r} is not a status; write a code such as 200, a range such as 4XX, or default"
                )

    def _callbacks(self, operation: Node, depth: int) -> Iterator[Operation]:
        for _, callback in operation.get("callbacks").members():
            if depth:
                self._doubts.append(f"{callback.place} is a callback of a callback or webhook, which is not followed")
                continue
            for expression, item in callback.resolved().members():
                if not expression.startswith("x-"):
                    yield from self._operations(expression, item, depth=1)

    def _bases(self, operation: Node, item: Node) -> tuple[tuple[str, ...], tuple[str, ...]]:
        if self._version == "2.0":
            base = self._root.get("basePath").expect(str, "")
            return (_base_path(base),) if base else (), ()
        servers = next(filter(None, (each.get("servers").elements() for each in (operation, item, self._root))), [])
        choices = [list(map(_base_path, _urls(server))) for server in servers]
        bases = tuple(dict.fromkeys(paths[0] for paths in choices))
        return bases, tuple(dict.fromkeys(path for paths in choices for path in paths if path not in bases))


def _urls(server: Node) -> Iterator[str]:
    """With every choice of its variables, the defaults first."""
    parts = VARIABLE.split(server.get("url").expect(str))
    choices = [[part] for part in parts]
    for index in range(1, len(parts), 2):
        variable = server.get("variables").get(parts[index])
        values = (variable.get("default").value, *variable.get("enum").expect(list, []))
        choices[index] = [str(value) for value in values if value is not None] or [f"{{{parts[index]}}}"]
    return map("".join, islice(product(*choices), MOST_BASES))


def _base_path(url: str) -> str:
    path = ORIGIN.sub("", url).strip("/")
    return f"/{path}" if path else ""
