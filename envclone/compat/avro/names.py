"""Finding where a named type is defined: in its own file, in its folder, or in a neighbouring file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from envclone.compat.avro.model import NAMED, PART_KEYS, PRIMITIVES, Written, qualified
from envclone.compat.limits import MOST_NESTING, MOST_VALUES, Undecided
from envclone.compat.side import Side
from envclone.model.errors import InputError
from envclone.model.suggest import suggest

Definitions = dict[str, list[Written]]


class Names:
    """The definitions that one side can reach. `files` are its documents, each as the types at its top."""

    def __init__(self, side: Side, files: Sequence[Sequence[Written]]) -> None:
        self._side = side
        self._tops = [top for tops in files for top in tops]
        self._by_file = {tops[0].side: _definitions(tops) for tops in files if tops}
        self.own: Definitions = _merged(list(self._by_file.values()))

    def resolve(self, reference: Written, name: str) -> Written:
        for definitions in self._searched(reference, qualified(name, reference.namespace)):
            # Avro's own parsers let a bare name reach a type that has no namespace.
            for full in (qualified(name, reference.namespace), name):
                if full in definitions:
                    return only_definition(definitions[full])
        choices = suggest(name, (*PRIMITIVES, *self.own))
        where = " here or in a neighbouring .avsc file" if self._side.path else ""
        raise reference.error(f"the type {name!r} is not defined{where}; {choices}")

    def roots(self) -> list[Written]:
        """The named types at the top of a file that no other type uses."""
        used = {
            name
            for top in self._tops
            for part in _walk([top])
            if part is not top and (name := _mentioned(part)) != full_name(top)
        }
        return [top for top in self._tops if full_name(top) not in used]

    def _searched(self, reference: Written, name: str) -> Iterator[Definitions]:
        yield self._by_file.get(reference.side, {})
        yield self.own
        called = [file for file in self._neighbours if _is_named_for(file, name.rpartition(".")[2])]
        yield _merged([self._read(file) for file in called])
        yield _merged([self._read(file) for file in self._neighbours])
        yield _merged([self._read(file) for file in self._in_folders(name)])

    def _in_folders(self, name: str) -> Iterator[Side]:
        """Namespaces are often folders, as in `com/shop/Order.avsc`."""
        steps = name.split(".")
        if self._side.path and not self._side.path.is_dir() and all(step.isidentifier() for step in steps):
            for start in range(len(steps) - 1):
                path = self._side.path.parent.joinpath(*steps[start:]).with_suffix(".avsc")
                if os.path.isfile(path):  # noqa: PTH113 (this never raises)
                    yield self._side.beside(path)

    @cached_property
    def _neighbours(self) -> list[Side]:
        path = self._side.path
        if path is None or path.is_dir():
            return []
        return [self._side.beside(other) for other in sorted(path.parent.glob("*.avsc")) if other != path]

    def _read(self, file: Side) -> Definitions:
        if file not in self._by_file:
            self._by_file[file] = {}
            with suppress(InputError):  # A broken file that defines nothing we need is not this side's mistake.
                self._by_file[file] = _definitions([Written(file, (), file.data)])
        return self._by_file[file]


def full_name(written: Written) -> str:
    """The name that it defines, or "" if it defines none."""
    value = written.value
    if not isinstance(value, dict) or value.get("type") not in NAMED or not isinstance(value.get("name"), str):
        return ""
    stated = value.get("namespace")
    return qualified(value["name"], stated if isinstance(stated, str) else written.namespace)


def only_definition(candidates: Sequence[Written]) -> Written:
    first = candidates[0]
    for other in candidates[1:]:
        if _body(other) == _body(first):
            continue
        if other.side is first.side:
            raise other.error(f"{full_name(first)} is defined twice, and differently; it is also at {first.place()}")
        raise Undecided(f"{full_name(first)} has two different definitions, at {first.place()} and {other.place()}")
    return first


def _body(written: Written) -> dict[str, object]:
    return {key: value for key, value in written.value.items() if key not in ("name", "namespace", "doc")}


def _is_named_for(file: Side, short_name: str) -> bool:
    return file.path is not None and file.path.stem.rpartition(".")[2].casefold() == short_name.casefold()


def _mentioned(written: Written) -> str:
    name = written.value.get("type") if isinstance(written.value, dict) else written.value
    return full_name(written) or (qualified(name, written.namespace) if isinstance(name, str) else "")


def _definitions(tops: Sequence[Written]) -> Definitions:
    return _merged([{name: [written]} for written in _walk(tops) if (name := full_name(written))])


def _merged(several: Sequence[Definitions]) -> Definitions:
    merged: Definitions = {}
    for definitions in several:
        for name, places in definitions.items():
            merged.setdefault(name, []).extend(places)
    return merged


def _walk(tops: Sequence[Written]) -> list[Written]:
    """Everything that stands where a type should, valid or not."""
    found = list(tops)
    for written in found:
        if len(found) > MOST_VALUES or len(written.keys) > MOST_NESTING:
            raise Undecided(f"{written.side.name} passes the limit of {MOST_VALUES:,} types or {MOST_NESTING} levels")
        value = written.value
        if isinstance(value, list):
            found += written.items()
        elif isinstance(value, dict):
            found += [written.at(key) for kind, key in PART_KEYS.items() if value.get("type") == kind and key in value]
            if (name := full_name(written)) and isinstance(value.get("fields"), list):
                fields = written.at("fields", name.rpartition(".")[0]).items()
                found += [
                    field.at("type") for field in fields if isinstance(field.value, dict) and "type" in field.value
                ]
    return found
