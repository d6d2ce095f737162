"""The lines of a commit message that ask for a clone. They are only ever split into words, never run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import PurePosixPath

from envclone.model.errors import InputError, Location, Problem
from envclone.model.suggest import suggest
from envclone.model.typography import unquoted
from envclone.model.units import parse_positive_duration

# As in Markdown, four spaces make a quotation. That is also how `git merge --squash` quotes old messages.
LINE = re.compile(r" {0,3}(envclone|odmd):(?!:)(.*)", re.IGNORECASE | re.ASCII)
LINE_END = re.compile(r"\r\n?|\n")
FENCE = re.compile(r" {0,3}(```|~~~)[^`]*")
VERBS = {"envclone": ("create", "trial", "delete"), "odmd": ("create", "delete")}
NEAR_MISS = 0.8


@dataclass(frozen=True)
class Create:
    location: Location
    services: tuple[str, ...] = ()
    name: str | None = None
    ttl: str | None = None
    with_: Mapping[str, str] = field(default_factory=dict)
    """Each service with the ref that replaces it."""
    base: str | None = None
    """Where the services come from that the branch did not change."""


@dataclass(frozen=True)
class Trial:
    location: Location
    file: str
    """From the project's root, with no `..` in it."""


@dataclass(frozen=True)
class Delete:
    location: Location
    name: str | None = None


Directive = Create | Trial | Delete


def read_directives(message: str, source: str = "commit message") -> list[Directive]:
    """In their order. Raises InputError with every line that is mistyped; `source` stands for the file in it."""
    directives, problems = [], []
    for number, tool, text in _addressed_lines(message):
        location = Location(source, number)
        try:
            directives.append(_directive(tool, text, location))
        except ValueError as error:
            problems.append(Problem("bad-directive", str(error), location))
    if problems:
        raise InputError(*problems)
    return directives


def _addressed_lines(message: str) -> Iterator[tuple[int, str, str]]:
    fence = None
    for number, line in enumerate(LINE_END.split(message.removeprefix("\ufeff")), 1):
        if mark := FENCE.fullmatch(line):
            fence = None if fence == mark[1] else fence or mark[1]
        elif not fence and (found := LINE.fullmatch(line)):
            tool, text = found[1].lower(), found[2].strip()
            if number > 1 or not _is_prose(text, VERBS[tool]):
                yield number, tool, text


def _is_prose(subject: str, verbs: tuple[str, ...]) -> bool:
    """A subject such as "envclone: fix the docs" has the prefix as its scope."""
    words = subject.split()
    if len(words) < 2 or "=" in subject:
        return False
    return not get_close_matches(words[0].partition("@")[0].lower()[:100], verbs, cutoff=NEAR_MISS)


def _directive(tool: str, text: str, location: Location) -> Directive:
    verb, *words = text.split() or [""]
    if tool == "odmd" and verb.partition("@")[0] == "create":
        if not (base := verb.partition("@")[2]) or words:
            raise ValueError(f"{text!r} must name one base and nothing else, as in `odmd: create@main`")
        return Create(location, base=base)
    if verb not in VERBS[tool]:
        raise ValueError(f"{verb!r} is not a directive of `{tool}:`; {suggest(verb, VERBS[tool])}")
    if verb == "trial":
        return Trial(location, _file(text.removeprefix(verb).strip()))
    services = tuple(dict.fromkeys(word for word in words if "=" not in word))
    if verb == "delete":
        if services:
            raise ValueError(f"`delete` takes only name=N, not {' '.join(services)!r}")
        return Delete(location, _settings(words, ("name",)).get("name"))
    if stray := next((word for word in services if word.startswith("-") or "@" in word), None):
        raise ValueError(f"{stray!r} is not a service; settings are written name=N, ttl=T and with=SERVICE@REF")
    settings = _settings(words, ("name", "ttl", "with"))
    if "ttl" in settings:
        parse_positive_duration(settings["ttl"])
    return Create(location, services, settings.get("name"), settings.get("ttl"), _versions(words))


def _settings(words: list[str], keys: tuple[str, ...]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for key, _, value in (word.partition("=") for word in words if "=" in word):
        if key not in keys:
            raise ValueError(f"{key!r} is not a setting here; {suggest(key, keys)}")
        if not value:
            raise ValueError(f"{key}= needs a value, with no space before it")
        if key in settings and key != "with":
            raise ValueError(f"{key}= is given twice")
        settings[key] = value
    return settings


def _versions(words: list[str]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for word in (word for word in words if word.startswith("with=")):
        service, _, ref = word.removeprefix("with=").partition("@")
        if not service or not ref:
            raise ValueError(f"{word!r} must be with=SERVICE@REF, as in with=stock@main")
        if service in versions:
            raise ValueError(f"with= names {service!r} twice")
        versions[service] = ref
    return versions


def _file(text: str) -> str:
    """The rest of the line, so that a name with spaces needs no quotes."""
    name = text if (inside := unquoted(text)) is None else inside
    if not name:
        raise ValueError("`trial` needs a file, as in `envclone: trial experiments/slow-stock.yaml`")
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"{name!r} must be a path from the project's root, with no `..` in it")
    return str(path)
