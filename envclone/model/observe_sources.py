"""Where `observe` reads a value: the workload's reply, its item, an exchange on an edge, or a polled address."""

import re
from dataclasses import dataclass

from envclone.model.fields import describe
from envclone.model.json_places import as_json_path
from envclone.model.target import Target, parse_target

REFERENCE = re.compile(r"\$\{(?:(item)\.([^{}$\n]+)|(saved)\.([\w-]+))\}")
POLL = re.compile(r"GET +([^\s$]+) +(/[!-~]*) +(\$.*)")
EXCHANGE = re.compile(r"([^$]*?[^$ ]) +(request|reply)(?: +([A-Z]+))?(?: +([/*][^?\s]*))? +(\$.*)")
FORMS = {
    "reply": "`$.label`",
    "reference": "`${item.FIELD}`, `${saved.NAME}`",
    "edge": "`a -> b request|reply [METHOD] [/path] $.label`",
    "poll": "`GET service.product /path $.label`",
}


@dataclass(frozen=True)
class Source:
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class ReplySource(Source):
    """In the reply to a pass's last step."""

    json_path: str


@dataclass(frozen=True)
class ReferenceSource(Source):
    scope: str
    """`item` or `saved`."""
    name: str


@dataclass(frozen=True)
class EdgeSource(Source):
    target: Target
    side: str
    """`request` or `reply`."""
    method: str | None
    path: str | None
    json_path: str


@dataclass(frozen=True)
class PollSource(Source):
    product: str
    """As it was written: SERVICE.PRODUCT, or a service with one HTTP port."""
    path: str
    json_path: str

    @property
    def address(self) -> str:
        """Sources with the same address share one request."""
        return f"{self.product} {self.path}"


def parse_source(value: object, forms: tuple[str, ...] = tuple(FORMS)) -> Source:
    """Raises ValueError with the valid forms."""
    choices = ", ".join(FORMS[form] for form in forms)
    if not isinstance(value, str) or not (found := _parsed(str(value).strip())):
        raise ValueError(f"{describe(value)} is not a source; write one of: {choices}")
    form, source = found
    if form not in forms:
        raise ValueError(f"{describe(value)} is not a source that this key can read; write one of: {choices}")
    return source


def _parsed(text: str) -> tuple[str, Source] | None:
    if text.startswith("${"):
        named = REFERENCE.fullmatch(text)
        return ("reference", ReferenceSource(text, named[1] or named[3], named[2] or named[4])) if named else None
    if text.startswith("$"):
        return "reply", ReplySource(text, as_json_path(text))
    if found := POLL.fullmatch(text):
        if "${" in found[2]:
            raise ValueError(f"a polled path cannot hold a reference, as {describe(found[2])} does")
        return "poll", PollSource(text, found[1], found[2], as_json_path(found[3]))
    if "->" in text and (found := EXCHANGE.fullmatch(text)):
        target = parse_target(found[1])
        return "edge", EdgeSource(text, target, found[2], found[3], found[4], as_json_path(found[5]))
    return None
