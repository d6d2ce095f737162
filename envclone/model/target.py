"""What a fault or a measure points at: `stock`, `stock/1`, `region=eu`, `orders -> stock.api`, `a <-> b`."""

import re
from dataclasses import dataclass

from envclone.model.references import RESERVED_WORDS
from envclone.model.typography import as_typed

END = re.compile(
    r"(?P<label>[\w-]+)=(?P<value>[^\s=<>]+)"
    r"""|(?P<name>[\w.-]+(?:@[\w./-]+?)?|(?P<quote>["'])[\w.-]+(?P=quote)(?:\.[\w-]+)?)(?:/(?P<replica>[0-9]{1,9}))?"""
)
FORMS = "write SERVICE, SERVICE/1, LABEL=VALUE, `a -> b` or `a <-> b`"


@dataclass(frozen=True)
class End:
    """One side of a target: a name, perhaps with a replica, or a label with its value.

    A name is spelled as in edges: a service that is named with a reserved word has quotes.
    """

    name: str
    replica: int | None = None
    label_value: str | None = None

    def __str__(self) -> str:
        if self.label_value is not None:
            return f"{self.name}={self.label_value}"
        return self.name if self.replica is None else f"{self.name}/{self.replica}"


@dataclass(frozen=True)
class Target:
    """A service when `callee` is None, and otherwise the edges from `subject` to `callee`."""

    subject: End
    callee: End | None = None
    both_ways: bool = False

    def __str__(self) -> str:
        if self.callee is None:
            return str(self.subject)
        return f"{self.subject} {'<->' if self.both_ways else '->'} {self.callee}"


def _spelled(written: str) -> str:
    name = written.replace('"', "").replace("'", "")
    service, dot, product = name.partition(".")
    means_service = name != written or product.isdigit()
    return f'"{service}"{dot}{product}' if service in RESERVED_WORDS and means_service else name


def parse_target(value: object) -> Target:
    """Raises ValueError with the valid forms."""
    written = END.fullmatch(str(value).strip())
    # A label's value is the user's own text.
    text = written[0] if written and written["label"] else as_typed(value)
    parts = re.split(r"(<->|->)", text)
    ends = [END.fullmatch(part.strip()) for part in parts[::2]]
    if not isinstance(value, str | int) or len(ends) > 2 or not all(ends):
        raise ValueError(f"{text[:80]!r} is not a target; {FORMS}")
    subject, *callee = (
        End(end["label"] or _spelled(end["name"]), int(end["replica"]) if end["replica"] else None, end["value"])
        for end in ends
        if end
    )
    return Target(subject, callee[0] if callee else None, both_ways="<->" in parts)
