"""Candidates as users write them."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from envclone.model.errors import InputError, Location, Problem

SETTING = re.compile(r"(?P<service>\w[\w.@-]*):(?P<key>[^=/\s]*)=(?P<value>.*)", re.DOTALL)
VERSION = re.compile(r"(?P<service>\w[\w.-]*)@(?P<ref>\S+)")
VARIABLE = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
PART_OF_A_SERIES = re.compile(rb"^Subject: \[[^]\n]*PATCH[^]\n]* \d+/(\d+)\]", re.MULTILINE)
HAS_CHANGE = re.compile(rb"^(diff --git |--- .*\n\+\+\+ )", re.MULTILINE)
PATCH_SUFFIXES = (".patch", ".diff")
LARGEST_PATCH, MOST_CANDIDATES = 16 << 20, 10_000
FORMS = "write SERVICE@REF, SERVICE:KEY=VALUE, a patch file, or a folder of patches"


@dataclass(frozen=True)
class Candidate:
    """With nothing but a name, it is the system as it is."""

    name: str
    service: str | None = None
    ref: str | None = None
    setting: tuple[str, str] | None = field(default=None, repr=False)
    patches: tuple[Path, ...] = ()
    digest: str = ""
    """Of its patches, as they were when it was named."""


UNCHANGED = Candidate("unchanged")


def read_candidates(texts: Iterable[str], bases: Iterable[Path] = ()) -> list[Candidate]:
    """Each patch of a folder is one candidate. UNCHANGED is not among them. Raises InputError.

    Paths start at the first of `bases` that has them; by default, at the current folder.
    """
    folders, found, problems = tuple(bases) or (Path.cwd(),), list[Candidate](), list[Problem]()
    for text in texts:
        try:
            found += _meant_by(text, folders)
        except InputError as error:
            problems += error.problems
        if len(found) > MOST_CANDIDATES:
            raise InputError(
                f"there are more than {MOST_CANDIDATES} candidates, which is the most that can be compared"
            )
    if problems:
        raise InputError(*problems)
    return found


def patch_texts(candidate: Candidate) -> list[bytes]:
    texts = [_read(path, candidate.name) for path in candidate.patches]
    if _digest(texts) != candidate.digest:
        raise InputError(Problem("changed", "it has changed since the comparison began", Location(candidate.name)))
    return texts


def _meant_by(text: str, bases: tuple[Path, ...]) -> Iterator[Candidate]:
    if text == UNCHANGED.name:
        return
    path = next((base / text for base in bases if text and os.path.exists(base / text)), None)  # noqa: PTH110 (never raises)
    if path and path.is_dir():
        yield from _of_folder(text, path.resolve())
    elif path:
        yield _of_patches(text, [path.resolve()])
    elif setting := SETTING.fullmatch(text):
        if not VARIABLE.fullmatch(setting["key"]) or "\0" in text:
            raise InputError(f"the candidate {text!r} does not set a variable; write it as in orders:RETRIES=3")
        yield Candidate(text, setting["service"], setting=(setting["key"], setting["value"]))
    elif (version := VERSION.fullmatch(text)) and not text.lower().endswith(PATCH_SUFFIXES):
        yield Candidate(text, version["service"], version["ref"])
    else:
        raise InputError(Problem("missing-file", f"there is no file or folder {text!r}; as a candidate, {FORMS}"))


def _of_folder(text: str, folder: Path) -> Iterator[Candidate]:
    paths = sorted(p for p in folder.glob("[!.]*") if p.suffix.lower() in PATCH_SUFFIXES and not p.is_dir())
    if not paths:
        raise InputError(Problem("missing-file", f"the folder {text!r} has no *.patch or *.diff file"))
    names = [f"{text.rstrip('/')}/{path.name}" for path in paths[: MOST_CANDIDATES + 1]]
    changes = [(path, name) for path, name in zip(paths, names, strict=False) if "cover-letter" not in path.name]
    if len(changes) > 1 and all(_series_length(path, name) == len(changes) for path, name in changes):
        yield _of_patches(text, [path for path, _ in changes])
    else:
        yield from (_of_patches(name, [path]) for path, name in changes)


def _series_length(path: Path, name: str) -> int | None:
    """As `git format-patch` numbers them. Each part builds on the one before, so only the whole is a candidate."""
    return int(found[1]) if (found := PART_OF_A_SERIES.search(_read(path, name))) else None


def _of_patches(name: str, paths: list[Path]) -> Candidate:
    return Candidate(name, patches=tuple(paths), digest=_digest(_read(path, name) for path in paths))


def _digest(texts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(text).digest() for text in texts)).hexdigest()


def _read(path: Path, name: str) -> bytes:
    def refusal(message: str) -> InputError:
        return InputError(Problem("invalid-patch", message, Location(name)))

    try:
        if not path.is_file():
            raise refusal("a patch must be a plain file, since it is read for each of its trials")
        if path.stat().st_size > LARGEST_PATCH:
            raise refusal(f"it is larger than {LARGEST_PATCH >> 20} MB, the most that a patch may be")
        text = path.read_bytes()
    except OSError as error:
        raise refusal(f"it cannot be read: {error.strerror}") from None
    if text.startswith((b"\xff\xfe", b"\xfe\xff")):  # As PowerShell's > writes it.
        text = text.decode("utf-16", errors="replace").encode()
    text = text.removeprefix(b"\xef\xbb\xbf")
    if text.strip() and not HAS_CHANGE.search(text):
        raise refusal("it is not a patch; make one with `git diff` or `diff -u`")
    return text
