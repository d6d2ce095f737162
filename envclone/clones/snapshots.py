"""The snapshots of a state folder. Each is a folder that gets its name, and loses it, in one step."""

import errno
import fcntl
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from envclone.clones.scratch import locked, remove_abandoned, scratch_folder
from envclone.clones.snapshot_manifest import LaterFormatError, Snapshot, read_manifest, survey, write_manifest
from envclone.ledger.clones import CloneRecord
from envclone.ledger.home import Home
from envclone.ledger.room import NO_ROOM, NoRoomError, with_reserve
from envclone.model.errors import CloneError, InputError, Problem
from envclone.model.suggest import suggest

STATE = "state"
SNAPSHOT_NAME = re.compile(r"\w[\w./@+-]{0,99}")


class Snapshots:
    def __init__(self, home: Home) -> None:
        self._home = home

    def add(self, clone: CloneRecord, name: str, owner: str, capture: Callable[[Path], None]) -> Snapshot:
        """`capture` makes the state folder that it is given."""
        if not SNAPSHOT_NAME.fullmatch(name):
            raise InputError(f"{name!r} cannot name a snapshot; use up to 100 letters, digits and _ . / @ + -")
        if (place := self._place(clone.project, name)).exists():
            raise _taken(name)
        remove_abandoned(self._home)
        with scratch_folder(self._home) as scratch:
            try:
                (draft := scratch / "snapshot").mkdir(mode=0o700)
                capture(draft / STATE)
                about = (clone.name, clone.runtime, tuple(clone.services), time.time())
                snapshot = Snapshot(clone.project, name, owner, *about, *survey(draft / STATE))
                write_manifest(draft, snapshot)
                self._home.snapshots.mkdir(mode=0o700, exist_ok=True)
                draft.rename(place)
            except OSError as error:
                if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                    raise _taken(name) from None
                if error.errno in NO_ROOM:
                    raise NoRoomError(self._home.path) from None
                raise CloneError(f"the snapshot {name} could not be written: {error.strerror}") from None
        return snapshot

    def all(self, project: str | None) -> tuple[list[Snapshot], list[Problem]]:
        """Oldest first, and what is wrong with those that cannot be read."""
        found, problems = [], list[Problem]()
        for place in self._home.snapshots.glob("*" if project is None else f"{_digest(project)}-*"):
            try:
                found.append(_read(place))
            except InputError as error:
                problems += error.problems if place.is_dir() else ()
        return sorted(found, key=lambda snapshot: snapshot.created), problems

    @contextmanager
    def opened(self, project: str, name: str) -> Iterator[tuple[Snapshot, Path]]:
        """With its state folder, which is only to be read. Whoever removes it waits for the block's end."""
        with self._held(project, name, fcntl.LOCK_SH) as place:
            snapshot = _read(place, name)
            try:
                is_whole = survey(place / STATE) == (snapshot.size, snapshot.listing)
            except FileNotFoundError:
                is_whole = False
            except OSError as error:
                raise CloneError(f"the snapshot {name} cannot be read: {error.filename}: {error.strerror}") from None
            if not is_whole:
                raise _damaged(place, name, "its files have changed")
            yield snapshot, place / STATE

    def project_of(self, project: str | None, name: str) -> str:
        """Raises InputError unless it is there. With no project, the one snapshot of that name in any."""
        if project is not None and self._place(project, name).exists():
            return project
        projects = [each.project for each in self.all(None)[0] if each.name == name]
        if project is None and len(projects) == 1:
            return projects[0]
        raise self._unknown(project, name)

    def remove(self, project: str, name: str) -> None:
        with self._held(project, name, fcntl.LOCK_EX) as place:
            # Not into a new scratch folder, which a full disk would refuse. Here it counts as abandoned.
            try:
                with_reserve(self._home.path, partial(self._home.scratch.mkdir, mode=0o700, exist_ok=True))
                place.rename(self._home.scratch / os.urandom(6).hex())
            except OSError as error:
                raise CloneError(f"the snapshot {name} could not be removed: {error.strerror}") from None
        remove_abandoned(self._home)

    @contextmanager
    def _held(self, project: str, name: str, how: int) -> Iterator[Path]:
        place = self._place(project, name)
        with ExitStack() as stack:
            try:
                is_same = os.path.samestat(os.fstat(stack.enter_context(locked(place, how))), place.stat())
            except FileNotFoundError:
                raise self._unknown(project, name) from None
            except OSError as error:
                raise CloneError(f"the snapshot {name} cannot be read: {error.strerror}") from None
            if not is_same:
                raise CloneError(f"the snapshot {name} has just been replaced; try again")
            yield place

    def _place(self, project: str, name: str) -> Path:
        return self._home.snapshots / f"{_digest(project)}-{_digest(name)}"

    def _unknown(self, project: str | None, name: str) -> InputError:
        every, _ = self.all(None)
        if elsewhere := [each.project for each in every if each.name == name]:
            detail = f"run this in a project that has one: {', '.join(elsewhere)}"
            if len(elsewhere) == 1 and not Path(elsewhere[0]).is_dir():
                detail = f"{elsewhere[0]}, which is gone, has one; outside any project, `snapshots rm` removes it"
        elif names := [each.name for each in every if project in (None, each.project)]:
            detail = suggest(name, names)
        else:
            detail = "`envclone snapshot CLONE NAME` takes one"
        return InputError(Problem("unknown-snapshot", f"no snapshot here is named {name!r}; {detail}"))


def _digest(text: str) -> str:
    """Names may hold a slash, or differ only in case."""
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _taken(name: str) -> InputError:
    advice = f"choose another name, or remove that one with `envclone snapshots rm {name}`"
    return InputError(Problem("name-taken", f"this project already has a snapshot named {name!r}; {advice}"))


def _read(place: Path, name: str | None = None) -> Snapshot:
    try:
        return read_manifest(place)
    except LaterFormatError as error:
        raise InputError(Problem("later-format", f"the snapshot {name or f'in {place}'} {error}")) from None
    except ValueError as error:
        raise _damaged(place, name, str(error)) from None


def _damaged(place: Path, name: str | None, why: str) -> InputError:
    """Only a manifest has the name, so a listing cannot always give it."""
    advice = f"remove it with `envclone snapshots rm {name}`, and take it again" if name else "delete that folder"
    return InputError(Problem("bad-state", f"the snapshot {name or f'in {place}'} is damaged: {why}; {advice}"))
