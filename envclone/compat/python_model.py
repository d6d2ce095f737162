"""A pydantic model as a JSON Schema, read in a subprocess."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any, NoReturn

from envclone.compat.check import check_messages
from envclone.compat.limits import Undecided
from envclone.compat.model_probe.lines import PLACE
from envclone.compat.model_process import Answer, ModelProcess
from envclone.compat.result import Compatibility
from envclone.compat.side import Side
from envclone.load.layout import shown_path
from envclone.model.errors import InputError, Location, Problem
from envclone.model.suggest import suggest

MOST_CAVEATS = 10
DRAFT = "https://json-schema.org/draft/2020-12/schema"

Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class ModelSource:
    reference: str
    """`package.module:Model`"""
    folders: tuple[Path, ...]
    """Where it is imported from, nearest first: the service's working folder, its source's root, the project."""
    environments: tuple[Path, ...]
    """The same folders in the working tree, where a virtual environment may be."""
    location: Location | None = None


class ModelSide(Side):
    """A model as it is written, or as it is read. Its places are lines of Python."""

    def __init__(self, reference: str, described: Answer, home: Any, shown: Callable[[Any], str]) -> None:
        self._places: dict[Keys, Any] = {(): home} if home else {}
        self._shown = shown
        super().__init__({"$schema": DRAFT, **self._without_places(described["schema"], ())}, reference)
        self._unseen = sorted({text for text, _ in described["caveats"]})
        self.caveats = tuple(f"{note}, which a schema cannot show" for note in self._notes(described["caveats"]))
        """Why a `compatible` on this schema is only `unknown` of the model."""
        self.warnings = self._notes(described["warnings"])[:1]

    @property
    def has_lines(self) -> bool:
        return bool(self._places)

    def place(self, *keys: str | int) -> str:
        nearest = next(filter(None, (self._places.get(keys[:end]) for end in range(len(keys), -1, -1))), None)
        return self._shown(nearest) if nearest else self.name

    def error(self, code: str, message: str, *keys: str | int) -> NoReturn:
        """pydantic has accepted the model, so what JSON Schema refuses, such as a Python pattern, is no mistake."""
        raise Undecided(f"{self.name} has no valid JSON Schema ({self.place(*keys)}): {message}")

    def fingerprint(self) -> object:
        return json.dumps([self.given, self._unseen], sort_keys=True)

    def _notes(self, notes: Iterable[tuple[str, Any]]) -> tuple[str, ...]:
        sentences = (f"{self._shown(at) if at else self.name}: {text}" for text, at in notes)
        return tuple(dict.fromkeys(sentences))[:MOST_CAVEATS]

    def _without_places(self, value: Any, keys: Keys) -> Any:
        if isinstance(value, list):
            return [self._without_places(item, (*keys, index)) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if value.get(PLACE):
            self._places[keys] = value[PLACE]
        return {key: self._without_places(member, (*keys, key)) for key, member in value.items() if key != PLACE}


class ModelReader:
    """`naming` says how messages name a file; by default, from the last of a source's folders."""

    def __init__(self, naming: Callable[[Path], str] | None = None) -> None:
        self._naming = naming
        self._answers: dict[tuple[ModelProcess, str], Answer] = {}
        self._sides: dict[tuple[ModelProcess, str, bool], ModelSide] = {}

    def prepare(self, sources: list[ModelSource]) -> None:
        """Read many at once, in few processes."""
        wanted: dict[ModelProcess, set[str]] = {}
        for source in sources:
            if (key := _key(source)) not in self._answers:
                wanted.setdefault(key[0], set()).add(source.reference)
        if not wanted:
            return
        from concurrent.futures import ThreadPoolExecutor

        stop = Event()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            try:
                reads = {process: pool.submit(process.read, sorted(names), stop) for process, names in wanted.items()}
                for process, read in reads.items():
                    self._answers.update({(process, name): answer for name, answer in read.result().items()})
            finally:
                stop.set()

    def side(self, source: ModelSource, *, sending: bool) -> Side:
        """Raises `InputError` for a model that is not there, and `Undecided` for one that cannot be read here."""
        if (key := (*_key(source), sending)) not in self._sides:
            self.prepare([source])
            self._sides[key] = self._side(source, self._answers[_key(source)], sending)
        return self._sides[key]

    def _side(self, source: ModelSource, answer: Answer, sending: bool) -> ModelSide:
        root = source.folders[-1]

        def shown(at: Any) -> str:
            name = shown_path(Path(at[0]), root.resolve())
            return str(Location(self._naming(root / name) if self._naming else name, at[1]))

        if "missing" in answer:
            raise InputError(Problem("missing-model", _missing(source, answer), source.location))
        described = answer.get("sending" if sending else "receiving", answer)
        if "unknown" in described:
            at = f" ({shown(described['at'])})" if described.get("at") else ""
            raise Undecided(f"{source.reference} cannot be read{at}: {described['unknown']}")
        return ModelSide(source.reference, described, answer["at"], shown)


def qualified(result: Compatibility, sender: Side, receiver: Side, strict: bool) -> Compatibility:
    """The verdict on two schemas, as a verdict on the models that either came from."""
    models = [side for side in (sender, receiver) if isinstance(side, ModelSide)]
    result = replace(result, warnings=(*result.warnings, *(warning for side in models for warning in side.warnings)))
    if result.verdict != "compatible":
        return result
    doubts = tuple(caveat for side in models for caveat in side.caveats)
    if not doubts and strict and receiver in models and '"format":' in json.dumps(receiver.data):
        # `strict` takes a format for an annotation, but pydantic checks it.
        doubts = check_messages(sender, receiver, strict=False).reasons
    return replace(result, verdict="unknown", reasons=doubts) if doubts else result


def _key(source: ModelSource) -> tuple[ModelProcess, str]:
    return ModelProcess(source.folders, source.environments), source.reference


def _missing(source: ModelSource, answer: Answer) -> str:
    name = answer["name"]
    if answer["missing"] == "model":
        return f"{source.reference}: {name!r} is not a model there; {suggest(name, answer['choices'])}"
    folders = " or ".join(shown_path(folder, source.folders[-1]) + "/" for folder in source.folders)
    return f"{source.reference}: no module {name!r} is in {folders}, or installed; {suggest(name, answer['choices'])}"
