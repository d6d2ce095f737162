"""Services and their edges as shapes with coordinates, running to the right or downwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from unicodedata import east_asian_width

from envclone.report.html.layers import Box, Pair, Size, lay_out
from envclone.report.inert import printable

# In pixels, for the monospaced type of style.css.
LETTER, SMALL_LETTER = 7.9, 6.7
NODE_HEIGHT, LABEL_HEIGHT, MARGIN, ARROW = 42, 20, 4, 8
LONGEST_TEXT = 24


@dataclass(frozen=True)
class Mark:
    """What a node or an edge says, and how it looks."""

    text: str
    note: str
    """A node's second line."""
    title: str
    looks: str
    """Classes of style.css."""


@dataclass(frozen=True)
class Shape:
    mark: Mark
    x: float
    y: float
    width: float
    height: float
    line: str = ""
    arrow: str = ""


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    nodes: Sequence[Shape]
    edges: Sequence[Shape]


def shortened(text: str) -> str:
    """From the middle, since long names differ at their ends."""
    text, half = " ".join(printable(text).split()), LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else f"{text[:half]}…{text[1 - half :]}"


def draw(nodes: Mapping[str, Mark], edges: Mapping[Pair, Mark], *, downwards: bool) -> Picture:
    def turned(first: float, second: float) -> Size:
        return (second, first) if downwards else (first, second)

    def point(along: float, across: float) -> str:
        return "{:.1f} {:.1f}".format(*turned(along + MARGIN, across + MARGIN))

    def shape(mark: Mark, box: Box, line: str = "", arrow: str = "") -> Shape:
        x, y = turned(box.along + MARGIN, box.across + MARGIN)
        return Shape(mark, round(x, 1), round(y, 1), *turned(*box.size), line, arrow)

    def edge(mark: Mark, label: Box, route: Sequence[Box]) -> Shape:
        way = 1 if route[0].along < route[-1].along else -1
        stops = [_port(route[0], route[1], way), *((box.along, box.across) for box in route[1:-1])]
        tip, side = _port(route[-1], route[-2], -way)
        stops.append((base := tip - way * ARROW, side))
        line = f"M{point(*stops[0])}" + "".join(
            f"C{point((a + c) / 2, b)} {point((a + c) / 2, d)} {point(c, d)}" for (a, b), (c, d) in pairwise(stops)
        )
        return shape(mark, label, line, f"M{point(tip, side)}L{point(base, side - 4)}L{point(base, side + 4)}Z")

    layout = lay_out(
        {
            name: turned(max(_width(mark.text, LETTER), _width(mark.note, SMALL_LETTER), 40) + 22, NODE_HEIGHT)
            for name, mark in nodes.items()
        },
        {
            pair: turned(_width(mark.text, SMALL_LETTER) + 12, LABEL_HEIGHT) if mark.text else (0, 0)
            for pair, mark in edges.items()
        },
        gap=(20, 14) if downwards else (26, 22),
    )
    width, height = (round(side + 2 * MARGIN) for side in turned(*layout.size))
    lines = [edge(mark, layout.labels[pair], layout.routes[pair]) for pair, mark in edges.items()]
    return Picture(width, height, [shape(mark, layout.nodes[name]) for name, mark in nodes.items()], lines)


def _port(node: Box, towards: Box, way: int) -> tuple[float, float]:
    """Edges meet a node's side a little apart, each nearer to where it goes."""
    room = node.size[1] / 3
    return node.along + way * node.size[0] / 2, node.across + max(-room, min(room, (towards.across - node.across) / 4))


def _width(text: str, letter: float) -> int:
    return round(letter * sum(2 if east_asian_width(character) in "WF" else 1 for character in text))
