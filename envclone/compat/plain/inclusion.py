"""Whether one plain schema accepts all that another sends, where that can be read off the two."""

from math import inf

from envclone.compat.plain.reading import read_shape
from envclone.compat.plain.shape import ANYTHING, NOTHING, Rule, Shape
from envclone.compat.side import Side


def plainly_fits(sender: Side, receiver: Side, strict: bool) -> bool:
    """False proves nothing."""
    sent = sender.loaded(read_shape)
    accepted = sent and receiver.loaded(read_shape)
    try:
        return bool(sent and accepted and _Inclusion(strict).shapes(sent, accepted))
    except RecursionError:
        return False


class _Inclusion:
    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self._fitting: set[tuple[int, int]] = set()
        """Definitions are shared, so without this a small schema could take exponential time."""

    def shapes(self, sent: Shape, accepted: Shape) -> bool:
        if accepted is ANYTHING or accepted is sent or (pair := (id(sent), id(accepted))) in self._fitting:
            return True
        for kind, rule in sent.items():
            if kind not in accepted or not self._rules(kind, rule, accepted[kind]):
                return False
        self._fitting.add(pair)
        return True

    def _rules(self, kind: str, sent: Rule, accepted: Rule) -> bool:
        if accepted.values is not None:
            return sent.values is not None and sent.values <= accepted.values
        if accepted.pattern not in (None, sent.pattern):
            return False
        if accepted.format not in (None, sent.format) and not self._strict:
            return False
        if kind == "object":
            return self._objects(sent, accepted)
        least, most = _extent(sent)
        if least < accepted.least or most > accepted.most:
            return False
        if kind == "array":
            return accepted.rest is None or self.shapes(_or_anything(sent.rest), accepted.rest)
        return not accepted.is_whole or sent.is_whole or sent.values is not None

    def _objects(self, sent: Rule, accepted: Rule) -> bool:
        if not accepted.required <= sent.required:
            return False
        listed, known, unknown = sent.properties or {}, accepted.properties or {}, _or_anything(accepted.rest)
        # The open-object rule: a sender that lists properties, and is silent on others, sends no others.
        is_closed = bool(listed) and sent.rest is None and not self._strict
        for name in {*listed, *known, *sent.required}:
            is_unsent = is_closed and name not in sent.required
            member = listed[name] if name in listed else NOTHING if is_unsent else _or_anything(sent.rest)
            if not self.shapes(member, known.get(name, unknown)):
                return False
        return is_closed or self.shapes(_or_anything(sent.rest), unknown)


def _or_anything(shape: Shape | None) -> Shape:
    return ANYTHING if shape is None else shape


def _extent(rule: Rule) -> tuple[float, float]:
    if rule.values is None:
        return rule.least, rule.most
    sizes = [len(value) if isinstance(value, str) else value for value in rule.values]
    numbers = [size for size in sizes if type(size) is int]
    return min(numbers, default=0), max(numbers, default=inf)
