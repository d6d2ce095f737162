"""The specification's schema resolution, for every value that the writer can write at once."""

from dataclasses import dataclass
from typing import Any

from envclone.compat.avro.json_values import fits
from envclone.compat.avro.logical import meant_by, misread_value
from envclone.compat.avro.matching import LOSSY, branch_for, matches, writers_fields
from envclone.compat.avro.model import Field, Type, Written
from envclone.compat.avro.samples import Branch, Samples
from envclone.compat.json_path import json_path
from envclone.compat.limits import Budget, Undecided


@dataclass(frozen=True)
class Meeting:
    """A writer's type and the reader's at one place in a message. `step` is the field or branch that leads here."""

    writer: Type
    reader: Type
    outer: "Meeting | None" = None
    step: str | int = 0

    def says(self, writes: str, reads: str, at: tuple[Written, Written] | None = None, below: str | None = None) -> str:
        written, read = at or (self.writer.written, self.reader.written)
        steps: list[str | int] = [] if below is None else [below]
        meeting = self
        while meeting.outer:
            if meeting.outer.writer.kind != "union":
                steps.insert(0, meeting.step)
            meeting = meeting.outer
        return f"{json_path(steps)}: the writer {writes} ({written.place()}), but the reader {reads} ({read.place()})"

    def whole(self, value: Any, samples: Samples) -> Any:
        """The smallest message that has `value` here."""
        meeting = self
        while outer := meeting.outer:
            kind, step = outer.writer.kind, meeting.step
            if kind == "record":
                value = {**samples.of(outer.writer), step: value}
            elif kind == "union":
                value = Branch(int(step), value)
            else:
                value = [value] if kind == "array" else {step: value}
            meeting = outer
        return value


@dataclass(frozen=True)
class Break:
    meeting: Meeting
    reason: str
    value: Any = None
    """What shows it, or None if any value of the writer's type does."""
    is_misread: bool = False
    """Whether the bytes resolve, and only their meaning changes."""


class Resolution:
    """Nothing is ever tried twice: a union's branch is chosen by name or kind alone, so this is a walk over pairs."""

    def __init__(self, writer: Type, reader: Type, samples: Samples) -> None:
        self.breaks: list[Break] = []
        self.doubts: list[str] = []
        self.warnings: list[str] = []
        self._samples, self._budget = samples, Budget()
        self._seen: set[tuple[Type, Type]] = set()
        self._meetings: list[Meeting] = []
        self._meet(Meeting(writer, reader))
        try:
            for meeting in self._meetings:  # which grows, nearest first
                self._resolve(meeting)
        except Undecided as limit:
            self.doubts.append(str(limit))

    def _meet(self, meeting: Meeting) -> None:
        pair = meeting.writer, meeting.reader
        if pair not in self._seen and self._samples.exists(meeting.writer):
            self._seen.add(pair)
            self._meetings.append(meeting)

    def _resolve(self, meeting: Meeting) -> None:
        writer, reader = meeting.writer, meeting.reader
        self._budget.spend(1 + len(writer.parts) + len(reader.parts) // 8 + len(reader.fields) + len(writer.symbols))
        if writer.kind == "union":
            for index, branch in enumerate(writer.parts):
                self._meet(Meeting(branch, reader, meeting, index))
        elif reader.kind == "union" and (chosen := branch_for(writer, reader)):
            self._meet(Meeting(writer, chosen, meeting.outer, meeting.step))
        elif not matches(writer, reader):
            is_renamed = writer.kind == reader.kind and writer.size == reader.size
            reads = f"reads {reader}" + (", with no alias for that name" if is_renamed else "")
            self.breaks.append(Break(meeting, meeting.says(f"may write {writer}", reads)))
        else:
            self._resolve_meaning(meeting)
            self._resolve_matched(meeting)

    def _resolve_matched(self, meeting: Meeting) -> None:
        writer, reader = meeting.writer, meeting.reader
        if writer.name not in (reader.name, *reader.aliases):
            self._warn(meeting, f"writes {writer}", f"reads {reader}", "some libraries need an alias for the full name")
        if loss := LOSSY.get((writer.kind, reader.kind)):
            self._warn(meeting, f"writes {writer}", f"reads {reader}", loss)
        if writer.kind == "record":
            self._resolve_record(meeting)
        elif writer.kind == "enum":
            self._resolve_enum(meeting)
        elif writer.parts:
            self._meet(Meeting(writer.parts[0], reader.parts[0], meeting, 0 if writer.kind == "array" else "key"))

    def _resolve_meaning(self, meeting: Meeting) -> None:
        writer, reader = meeting.writer, meeting.reader
        if writer.logical == reader.logical:
            return
        reason = meeting.says(f"writes {writer}", f"reads {reader}")
        try:
            value = misread_value(writer, reader)
        except Undecided as why:
            self.doubts.append(f"{reason}; {why}, so the verdict depends on the reader's library")
            return
        if value is None:
            self.warnings.append(f"{reason}; only one of them says what the value means")
        else:
            self.breaks.append(Break(meeting, reason, value, is_misread=True))

    def _resolve_enum(self, meeting: Meeting) -> None:
        known, default = set(meeting.reader.symbols), meeting.reader.default_symbol
        if not (lacking := [symbol for symbol in meeting.writer.symbols if symbol not in known]):
            return
        writes = f"may write {', '.join(lacking[:5])}{', ...' if lacking[5:] else ''}"
        if default is None:
            self.breaks.append(Break(meeting, meeting.says(writes, "has no such symbol, and no default"), lacking[0]))
        else:
            self.warnings.append(meeting.says(writes, f"reads that as its default, {default}"))

    def _resolve_record(self, meeting: Meeting) -> None:
        writer, reader = meeting.writer, meeting.reader
        read_as: dict[Field, Field] = {}
        for field in reader.fields.values():
            if not (fitting := writers_fields(writer, field)):
                self._resolve_default(meeting, field)
                continue
            written = fitting[0]
            at = written.written, field.written
            if fitting[1:]:
                writes = f"writes both {written.name} and {fitting[1].name}"
                self.doubts.append(
                    f"{meeting.says(writes, 'reads either', at, written.name)}; libraries differ on that"
                )
            if (first := read_as.setdefault(written, field)) is not field:
                reads = f"reads it as both {first.name} and {field.name}"
                self.doubts.append(
                    f"{meeting.says('writes it once', reads, at, written.name)}; libraries differ on that"
                )
            if any("logicalType" in each.value for each in at) and _disagree(written, field):
                differs = meeting.says(f"says {meant_by(written)}", f"says {meant_by(field)}", at, written.name)
                self.doubts.append(f"{differs}; Avro ignores a logicalType on a field, so move it into the type")
            self._meet(Meeting(written.type, field.type, meeting, written.name))
        if writer.fields and not read_as and all(field.has_default for field in reader.fields.values()):
            self.warnings.append(meeting.says(f"writes {writer}", "reads none of its fields"))

    def _resolve_default(self, meeting: Meeting, field: Field) -> None:
        def says(reads: str) -> str:
            return meeting.says("has no such field", reads, (meeting.writer.written, field.written), field.name)

        default = field.written.value.get("default")
        if not field.has_default:
            self.breaks.append(Break(meeting, says("needs it, and has no default")))
        elif not fits(field.type, default, self._budget):
            self.breaks.append(Break(meeting, says(f"has a default that is not {field.type}")))
        elif field.type.kind == "union" and not fits(field.type.parts[0], default, self._budget):
            self.warnings.append(f"{says('has a default that is not of the first branch')}; many libraries refuse that")

    def _warn(self, meeting: Meeting, writes: str, reads: str, why: str) -> None:
        self.warnings.append(f"{meeting.says(writes, reads)}; {why}")


def _disagree(one: Field, other: Field) -> bool:
    return len({str(meant) for meant in (meant_by(one), meant_by(other)) if meant}) == 2
