"""Deciding whether a reader's Avro schema resolves a writer's."""

from contextlib import suppress
from typing import Any

from envclone.compat.avro import library
from envclone.compat.avro.load import root_type
from envclone.compat.avro.resolution import Break, Resolution
from envclone.compat.avro.samples import Samples, untagged
from envclone.compat.limits import MOST_REASONS, Undecided
from envclone.compat.result import Compatibility
from envclone.compat.side import Side


def validate(side: Side) -> None:
    root_type(side)


def compare(left: Side, right: Side, strict: bool) -> Compatibility:
    """Left writes and right reads. A record has no undeclared fields, so `strict` changes nothing."""
    with suppress(Undecided):
        validate(right)  # Bad input outranks doubt.
    samples = left.loaded(_samples)
    writer, reader = root_type(left), root_type(right)
    if not samples.exists(writer):
        return Compatibility("compatible", warnings=(f"{left.name} allows no message at all",))
    resolution = Resolution(writer, reader, samples)
    warnings = tuple(resolution.warnings[:MOST_REASONS])
    confirmed, doubts = [], resolution.doubts
    for found in resolution.breaks[:MOST_REASONS]:
        try:
            confirmed.append(_confirmed(found, samples))
        except Undecided as why:
            doubts.append(f"{found.reason}; that was not confirmed, since {why}")
    if confirmed:
        found, datum, _ = confirmed[0]
        witness = _written_whole(left, found, datum)
        return Compatibility("incompatible", witness, tuple(reason for _, _, reason in confirmed), warnings)
    return Compatibility("unknown" if doubts else "compatible", None, tuple(doubts[:MOST_REASONS]), warnings)


def _samples(side: Side) -> Samples:
    return Samples(root_type(side))


def _confirmed(found: Break, samples: Samples) -> tuple[Break, Any, str]:
    """The types that part are tried by themselves, since the library also refuses much that is allowed."""
    writer, reader = found.meeting.writer, found.meeting.reader
    datum = samples.of(writer) if found.value is None else found.value
    encoded = library.write(writer, datum)
    if not found.is_misread:
        if not library.refuses(writer, reader, encoded):
            raise Undecided("the avro library reads it")
        return found, datum, found.reason
    meant, taken = library.meaning(writer, encoded), library.meaning(reader, encoded)
    return found, datum, found.reason + (f": {meant} is read as {taken}" if meant and taken else "")


def _written_whole(side: Side, found: Break, datum: Any) -> Any:
    message = found.meeting.whole(datum, side.loaded(_samples))
    library.write(root_type(side), message)
    return untagged(message, as_json=True)
