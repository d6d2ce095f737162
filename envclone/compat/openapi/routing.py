"""Which operation serves a path. The path may itself be a template."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from urllib.parse import unquote

from envclone.compat.openapi.model import Operation
from envclone.compat.openapi.reader import VARIABLE

# While a template is matched, each of its variables is one character from a private-use plane.
FIRST_MARK = 0xF0000


class Route:
    def __init__(self, template: str, operation: Operation) -> None:
        self.template, self.operation = template, operation
        self.shape = shape_of(template)
        self.rank = tuple((("{}" not in segment), len(segment.replace("{}", ""))) for segment in self.shape.split("/"))
        """Of two routes that match one path, the higher is the more concrete."""

    def values(self, path: str) -> dict[str, str] | None:
        """What its variables are in `path`, or None if it does not match. A template's variables stay in braces."""
        variables = VARIABLE.findall(path)
        marks = iter(range(FIRST_MARK, FIRST_MARK + len(variables)))
        match = self._pattern.fullmatch(_plain(VARIABLE.sub(lambda _: chr(next(marks)), path)))
        if match is None:
            return None
        written = {FIRST_MARK + index: f"{{{name}}}" for index, name in enumerate(variables)}
        texts = (text.translate(written) for text in match.groups())
        return dict(zip(VARIABLE.findall(self.template), texts, strict=True))

    def precedes(self, other: "Route") -> bool:
        """Whether no segment of it is less concrete than the other's."""
        return all(own >= theirs for own, theirs in zip(self.rank, other.rank, strict=True))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("/".join(map(_segment_pattern, self.shape.split("/"))))


class Routes:
    def __init__(self, operations: Iterable[Operation]) -> None:
        self._by_shape: dict[str, list[Route]] = defaultdict(list)
        self._by_depth: dict[int, list[Route]] = defaultdict(list)
        for operation in operations:
            for template in operation.templates:
                route = Route(template, operation)
                self._by_shape[route.shape].append(route)
                self._by_depth[route.shape.count("/")].append(route)

    def alike(self, path: str) -> list[Route]:
        """Those of every method that differ from `path` only in the names of variables, its own spelling first."""
        return sorted(self._by_shape.get(shape_of(path), ()), key=lambda route: route.template != path)

    def matching(self, path: str) -> list[Route]:
        """Those of every method that serve all of `path`, the most concrete first."""
        segments = shape_of(path).split("/")
        routes = [route for route in self._near(segments) if route.values(path) is not None]
        return sorted(routes, key=lambda route: route.rank, reverse=True)

    def within(self, route: Route) -> list[Route]:
        """The more concrete routes of the same method, which take some of its paths."""
        others = self._by_depth[route.shape.count("/")] if "{}" in route.shape else ()
        front, method = route.shape.partition("{}")[0], route.operation.method
        near = (other for other in others if other.shape.startswith(front) and other.operation.method == method)
        return [other for other in near if other.shape != route.shape and route.values(other.template) is not None]

    def _near(self, segments: list[str]) -> Iterable[Route]:
        for route in self._by_depth.get(len(segments) - 1, ()):
            if all(own == given or "{}" in own for own, given in zip(route.shape.split("/"), segments, strict=True)):
                yield route


def shape_of(template: str) -> str:
    return _plain(VARIABLE.sub("{}", template))


def _plain(path: str) -> str:
    """Without escapes, but for those that would change how it is split."""
    return "/".join(unquote(segment).replace("/", "%2F") for segment in path.split("/")) if "%" in path else path


def _segment_pattern(segment: str) -> str:
    """Each variable but the last ends at the first chance, for good, so that matching takes linear time."""
    first, *rest = map(re.escape, segment.split("{}"))
    return (
        first + "".join(f"(?>([^/]+?){literal})" for literal in rest[:-1]) + "".join(f"([^/]+){x}" for x in rest[-1:])
    )
