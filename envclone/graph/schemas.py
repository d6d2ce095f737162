"""The schemas that a system's contracts name, each read once."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from envclone.compat.check import format_of, validate_schema
from envclone.compat.limits import Undecided
from envclone.compat.python_model import ModelReader, ModelSource
from envclone.compat.registry import checker_for
from envclone.compat.side import Side, split_fragment
from envclone.graph.system import Link, System
from envclone.load.layout import shown_path
from envclone.model.errors import InputError, Location
from envclone.model.references import PYTHON_MODEL
from envclone.model.source import Source

MOST_KEPT = 256


@dataclass(frozen=True)
class Named:
    """A schema as a service's contract writes it."""

    service: str
    written: str
    location: Location = field(compare=False)


class Schemas:
    """For a system that was read from a commit, `ref` names that, and `working_root` is the project of today."""

    def __init__(self, system: System, ref: str | None = None, working_root: Path | None = None) -> None:
        self.system, self.ref = system, ref
        self._root = system.definition.root
        self._working_root = working_root or system.definition.project
        self._models = ModelReader(self.shown)
        self._file = lru_cache(MOST_KEPT)(self._open)
        self._fingerprints: dict[object, object] = {}

    def enver(self, service: str) -> str:
        return f"{service}@{self.ref}" if self.ref and "@" not in service else service

    def provided(self, service: str, product: str) -> Named | None:
        contract = self.system.contracts[service]
        name = contract.main_name(product)
        written = contract.provides[name].schema_file
        return Named(service, written, contract.origin.at("provides", name, "schema")) if written else None

    def expected(self, link: Link) -> Named | None:
        return Named(link.consumer, link.expects, link.location) if link.expects else None

    def sent(self, link: Link) -> Named | None:
        return Named(link.consumer, link.sends, link.location) if link.sends else None

    def __iter__(self) -> Iterator[Named]:
        return self.named_in(self.system)

    def named_in(self, part: System) -> Iterator[Named]:
        for service, contract in part.contracts.items():
            yield from filter(None, (self.provided(service, product) for product in contract.provides))
        for link in part.links:
            yield from filter(None, (self.expected(link), self.sent(link)))

    def prepare(self, wanted: Iterable[Named]) -> None:
        self._models.prepare([self._model(named) for named in wanted if PYTHON_MODEL.fullmatch(named.written)])

    def side(self, named: Named, *, sending: bool) -> Side:
        """A model's schema depends on whether it is written or read. May raise `InputError` and `Undecided`."""
        if PYTHON_MODEL.fullmatch(named.written):
            return self._models.side(self._model(named), sending=sending)
        return self._file(self._root_of(named), named.written)

    def key(self, named: Named) -> object:
        """The same for all who name one file. A model's name means something else to each service."""
        return self.ref, named if PYTHON_MODEL.fullmatch(named.written) else (self._root_of(named), named.written)

    def validate(self, named: Named) -> None:
        with suppress(Undecided):
            validate_schema(self.side(named, sending=True))

    def fingerprint(self, named: Named) -> object:
        """Equal for schemas with the same content, in this version or another. One that cannot be read equals none."""
        if (key := self.key(named)) not in self._fingerprints:
            try:
                sides = dict.fromkeys(self.side(named, sending=sending) for sending in (True, False))
                for side in sides:
                    checker_for(format_of(side))  # Without its extra nothing is read, and all would look alike.
                    validate_schema(side)
                self._fingerprints[key] = tuple(side.fingerprint() for side in sides)
            except (InputError, Undecided):
                self._fingerprints[key] = key
        return self._fingerprints[key]

    def shown(self, path: Path) -> str:
        envers = (enver for enver in self.system.definition.envers.values() if enver.root != self._root)
        if enver := next((enver for enver in envers if path.is_relative_to(enver.root)), None):
            return f"{enver.ref}:{shown_path(path, enver.root)}"
        name = shown_path(path, self._root)
        return f"{self.ref}:{name}" if self.ref else name

    def label(self, named: Named) -> str:
        """With its ref, if it is of a service that has one."""
        if self._root_of(named) == self._root or PYTHON_MODEL.fullmatch(named.written):
            return named.written
        return self.shown(self._root_of(named) / named.written)

    def _root_of(self, named: Named) -> Path:
        return self.system.definition.root_of(named.service)

    def _open(self, root: Path, written: str) -> Side:
        path, fragment = split_fragment(written, root)
        return Side(path, fragment=fragment, naming=self.shown)

    def _model(self, named: Named) -> ModelSource:
        source = self.system.contracts[named.service].source or Source()
        enver = self.system.definition.envers.get(named.service)
        roots = (self._root_of(named), enver.working if enver and enver.repository else self._working_root)
        folders, environments = (tuple(dict.fromkeys((*reversed(source.folders(root)), root))) for root in roots)
        return ModelSource(named.written, folders, environments, named.location)
