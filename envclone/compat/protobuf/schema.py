"""One side, compiled: its messages and services as the runtime's descriptors, and the line of each."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, TypeAlias

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool

from envclone.compat.limits import Undecided
from envclone.compat.protobuf.compiling import compile_sources, missing_imports
from envclone.compat.protobuf.sources import gather_sources
from envclone.compat.side import Side
from envclone.model.errors import InputError, Location, Problem
from envclone.model.suggest import suggest

# The runtime's descriptors. Their classes depend on which of its implementations is in use.
MessageType: TypeAlias = Any
Field: TypeAlias = Any
Service: TypeAlias = Any

# For each kind of declaration, the lists in which descriptor.proto holds others.
HOLDS = {
    "FileDescriptorProto": ("message_type", "enum_type", "service", "extension"),
    "DescriptorProto": ("field", "nested_type", "enum_type", "extension"),
    "ServiceDescriptorProto": ("method",),
}


class Schema:
    """Load it with `side.loaded(Schema)`."""

    def __init__(self, side: Side) -> None:
        self.name = side.name
        sources = gather_sources(side)
        self._sources = {source.staged: source for source in sources}
        self._files = {file.name: file for file in FileDescriptorSet.FromString(compile_sources(side, sources)).file}
        self.pool = DescriptorPool()
        try:
            loaded = {name: self.pool.AddSerializedFile(file.SerializeToString()) for name, file in self._files.items()}
        except TypeError as error:
            raise Undecided(f"the protobuf runtime cannot load {side.name}: {error}") from None
        own = [source.staged for source in sources if source.is_own]
        for name in own:
            file = self._files[name]
            own += [public for index in file.public_dependency if (public := file.dependency[index]) not in own]

        self.messages = _messages_in(loaded.values())
        self.services = _services_in(loaded.values())
        self.own_messages = _messages_in(loaded[name] for name in own)
        self.own_services = _services_in(loaded[name] for name in own)
        self._own_files = [loaded[name] for name in own]
        self.warnings = [
            f"{source.shown}:{span.line}: the import {span.value!r} was not found; no type from it is used"
            for source, span in missing_imports(sources)
        ]
        self._fields: dict[str, dict[int, Field]] = {}
        self._lines: dict[str, dict[str, tuple[int, int]]] = {}
        self.named_message: MessageType | None = None
        self.named_service: Service | None = None
        if side.fragment:
            self._choose(side.fragment)

    def fields(self, message: MessageType) -> dict[int, Field]:
        """By number, with the extensions that this side declares."""
        if message.full_name not in self._fields:
            extensions = self.pool.FindAllExtensions(message) if message.extension_ranges else []
            by_number = {field.number: field for field in (*message.fields, *extensions)}
            self._fields[message.full_name] = dict(sorted(by_number.items()))
        return self._fields[message.full_name]

    def reached_from(self, starts: Iterable[MessageType]) -> set[str]:
        waiting = list(starts)
        reached = {message.full_name for message in waiting}
        while waiting:
            for field in self.fields(waiting.pop()).values():
                if field.message_type and field.message_type.full_name not in reached:
                    reached.add(field.message_type.full_name)
                    waiting.append(field.message_type)
        return reached

    @cached_property
    def top_messages(self) -> list[MessageType]:
        """Its own messages that are not the type of another's field. One that only declares others is a namespace."""
        sendable = [
            message for message in self.own_messages.values() if self.fields(message) or not message.nested_types
        ]
        held = {
            field.message_type.full_name
            for message in self.own_messages.values()
            for field in self._fields_and_entries(message)
            if field.message_type and field.message_type is not _outermost(message)
        }
        tops = [message for message in sendable if message.full_name not in held]
        # Messages that hold one another have no top, unless something else holds them.
        reached = self.reached_from(tops)
        return tops + [message for message in sendable if message.full_name not in reached]

    def extended_imports(self) -> list[MessageType]:
        """The messages of other files to which its own add fields."""
        extensions = (field for scope in self._own_scopes() for field in scope.extensions_by_name.values())
        extended = {field.containing_type.full_name: field.containing_type for field in extensions}
        return [message for name, message in extended.items() if name not in self.own_messages]

    def unused_enums(self) -> list[Any]:
        """Its own that are no field's type."""
        fields = (field for message in self.messages.values() for field in self._fields_and_entries(message))
        used = {field.enum_type.full_name for field in fields if field.enum_type}
        enums = (enum for scope in self._own_scopes() for enum in scope.enum_types_by_name.values())
        return [enum for enum in enums if enum.full_name not in used]

    def _own_scopes(self) -> list[Any]:
        return [*self._own_files, *self.own_messages.values()]

    def reserves(self, message: MessageType, number: int) -> bool:
        declared = self._declarations[message.full_name][2]
        return any(span.start <= number < span.end for span in declared.reserved_range)

    def place(self, declared: Any) -> str:
        """The file and line of a message, field, enum, service or RPC."""
        file, first, _ = self._span(declared)
        return str(Location(self._sources[file].shown if file in self._sources else file, first))

    def validation_rules(self, field: Field) -> list[str]:
        if not self._has_rules:
            return []
        file, first, last = self._span(field)
        options = self._sources[file].custom_options if file in self._sources else []
        return [span.value for span in options if first <= span.line <= last and "validate." in span.value]

    @cached_property
    def _has_rules(self) -> bool:
        return any("validate." in source.text for source in self._sources.values())

    def _fields_and_entries(self, message: MessageType) -> Iterator[Field]:
        for field in self.fields(message).values():
            yield from field.message_type.fields if is_map(field) else [field]

    def _span(self, declared: Any) -> tuple[str, int, int]:
        file, path, _ = self._declarations[declared.full_name]
        if file not in self._lines:
            self._lines[file] = {
                str(at.path[:]): (at.span[0] + 1, at.span[2 if len(at.span) == 4 else 0] + 1)
                for at in self._files[file].source_code_info.location
                if len(at.path) % 2 == 0
            }
        if found := self._lines[file].get(str(path)):
            return file, *found
        # A map's entry is not written anywhere.
        holder = getattr(declared, "containing_type", None)
        entries = (field for field in holder.fields if field.message_type is declared) if holder else iter(())
        return self._span(next(entries, holder)) if holder else (file, 0, 0)

    @cached_property
    def _declarations(self) -> dict[str, tuple[str, list[int], Any]]:
        found = {}
        waiting: list[tuple[str, str, list[int], Any]] = [(f.package, f.name, [], f) for f in self._files.values()]
        for scope, file, path, holder in waiting:
            for key in HOLDS.get(holder.DESCRIPTOR.name, ()):
                number = holder.DESCRIPTOR.fields_by_name[key].number
                for index, declared in enumerate(getattr(holder, key)):
                    name = f"{scope}.{declared.name}" if scope else declared.name
                    found[name] = (file, [*path, number, index], declared)
                    waiting.append((name, *found[name]))
        return found

    def _choose(self, fragment: str) -> None:
        own = [*self.own_messages, *self.own_services]
        fitting = names_ending(fragment, own) or names_ending(fragment, [*self.messages, *self.services])
        if len(fitting) != 1:
            wrong = "is ambiguous" if fitting else "names no message or service"
            message = f"#{fragment} {wrong}; {suggest(fragment, fitting or own)}"
            raise InputError(Problem("bad-schema", message, Location(self.name)))
        self.named_message, self.named_service = self.messages.get(fitting[0]), self.services.get(fitting[0])


def names_ending(name: str, full_names: Iterable[str]) -> list[str]:
    """Those that `name` is short for. A nested `Order.Item` gives way to a plain `Item`."""
    fitting = [full for full in full_names if f".{full}".endswith(f".{name.removeprefix('.')}")]
    shortest = min(fitting, key=len, default="")
    if shortest == name.removeprefix("."):
        return [shortest]
    scope = shortest.removesuffix(name)
    return [shortest] if fitting and all(full.startswith(scope) for full in fitting) else fitting


def is_map(field: Field) -> bool:
    return bool(field.message_type and is_entry(field.message_type))


def is_entry(message: MessageType) -> bool:
    return bool(message.has_options and message.GetOptions().map_entry)


def _outermost(message: MessageType) -> MessageType:
    while message.containing_type:
        message = message.containing_type
    return message


def _messages_in(files: Iterable[Any]) -> dict[str, MessageType]:
    messages = [message for file in files for message in file.message_types_by_name.values()]
    for message in messages:
        messages += [nested for nested in message.nested_types if not is_entry(nested)]
    return {message.full_name: message for message in messages}


def _services_in(files: Iterable[Any]) -> dict[str, Service]:
    return {service.full_name: service for file in files for service in file.services_by_name.values()}
