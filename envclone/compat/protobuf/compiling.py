"""From a side's files to descriptors, with protoc's complaints in the user's terms."""

import re
from collections.abc import Iterator

from envclone.compat.limits import Undecided
from envclone.compat.protobuf.protoc import Refused, compile_files
from envclone.compat.protobuf.source_text import Span, replaced
from envclone.compat.protobuf.sources import Source
from envclone.compat.side import Side
from envclone.model.errors import InputError, Location, Problem

MOST_PROBLEMS = 10
# Build tools fetch these, so they are seldom beside the files that import them.
PUBLISHED = re.compile(
    r"(^|/)(google|buf|confluent|validate|gogoproto|protoc-gen-[\w-]+|scalapb)/|^(validate|nanopb)\.proto$"
)
COMPLAINT = re.compile(r"(?:\./)?(\S+\.proto):(?:(\d+):\d+:)? (.*)")
NEWER_EDITION = re.compile(r'Unknown edition "20(2[5-9]|[3-9]\d)"|later than the maximum supported edition')
STAGED = re.compile(r"envclone-\d+\.proto")


def missing_imports(sources: list[Source]) -> list[tuple[Source, Span]]:
    return [(source, span) for source in sources for span, staged in source.imports.items() if staged is None]


def compile_sources(side: Side, sources: list[Source]) -> bytes:
    """Options do not change the wire form. So where an import is missing, the files are tried without them."""
    missing = missing_imports(sources)
    inexcusable = [(file, span) for file, span in missing if not (PUBLISHED.search(span.value) or file.custom_options)]
    if inexcusable:
        raise _not_found(side, inexcusable)
    try:
        return compile_files({source.staged: _staged(source, with_options=not missing) for source in sources})
    except Undecided as undecided:
        raise Undecided(f"{side.name} was not read: {undecided}") from None
    except Refused as refusal:
        problems = list(_problems(str(refusal), sources))[:MOST_PROBLEMS]
        if missing and (undefined := [problem for problem in problems if "is not defined" in problem.message]):
            there = [(file, span) for file, span in missing if file.shown == undefined[0].file]
            raise _not_found(side, there or missing, f" ({str(undefined[0]).rstrip('.')})") from None
        if newer := [problem for problem in problems if NEWER_EDITION.search(problem.message)]:
            raise Undecided(f"{str(newer[0]).rstrip('.')}; a newer grpcio-tools may read it") from None
        if not problems:
            raise Undecided(f"{side.name} was not read: protoc said {str(refusal).strip()[-200:]!r}") from None
        raise InputError(*problems) from None


def _staged(source: Source, *, with_options: bool) -> str:
    changes = [] if with_options else [(span, "") for span in source.custom_options]
    for span, staged in source.imports.items():
        kind = re.match(r"import(\s+(public|option)\b)?", source.text[span.start : span.end])
        changes.append((span, f'{" ".join(kind[0].split())} "{staged}";' if kind and staged else ""))
    return replaced(source.text, changes)


def _not_found(side: Side, missing: list[tuple[Source, Span]], because: str = "") -> Exception:
    advice = "put it beside the file, or under a folder above" if side.path else "give both as {file name: text}"
    problems = [
        Problem(
            "missing-schema",
            f"the import {span.value!r} was not found{because}; {advice}",
            Location(file.shown, span.line),
        )
        for file, span in missing[:MOST_PROBLEMS]
    ]
    own = [problem for problem, (_, span) in zip(problems, missing, strict=False) if not PUBLISHED.search(span.value)]
    if own and not isinstance(side.given, str):
        return InputError(*own)
    return Undecided("; ".join(map(str, problems)))


def _problems(output: str, sources: list[Source]) -> Iterator[Problem]:
    shown = {source.staged: source.shown for source in sources}
    complaints = [match for match in map(COMPLAINT.match, output.splitlines()) if match]
    errors = [match for match in complaints if not match[3].startswith("warning:")]
    # After an import's own errors, protoc adds that the import failed, and that each name from it is undefined.
    importers = {match[1] for match in errors if match[3].endswith("was not found or had errors.")}
    for file, line, said in (match.groups() for match in [e for e in errors if e[1] not in importers] or errors[:1]):
        message = STAGED.sub(lambda name: shown.get(name[0], name[0]), said)
        yield Problem("bad-schema", message, Location(shown.get(file, file), int(line or 0)))
