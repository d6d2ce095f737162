"""A writable bind mount often holds code beside data. The data is a snapshot's, and the code the working tree's."""

import hashlib
import os
import stat
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePath

from envclone.load.git import git
from envclone.runtimes.containers.files import archive
from envclone.runtimes.containers.files.saved import SavedVolume
from envclone.runtimes.containers.files.sources import Copy
from envclone.runtimes.protocol import StartError

NEVER_SOURCE = (".git", "__pycache__")
_LISTING = ("--literal-pathspecs", "ls-files", "-z", "--cached", "--others", "--exclude-standard")


def source_digests(copy: Copy, project: Path, state: Path) -> dict[str, str]:
    """By path from the copy's root, for the files that git tracks or would add. Outside a repository, for all."""
    unseen, digests = (*copy.hidden, state), {}
    for path in _source_files(copy.root, project, unseen):
        # What is gone, or cannot be read, is no code of the user's.
        with suppress(OSError):
            if not any(map(path.is_relative_to, unseen)) and (digest := _digest_of_file(path)):
                digests[str(path.relative_to(copy.root))] = digest
    return digests


def _source_files(root: Path, project: Path, unseen: tuple[Path, ...]) -> Iterator[Path]:
    base, only = (root, ()) if root.is_dir() else (root.parent, ("--", root.name))
    listed = git(base, *_LISTING, *only)
    names = [name for name in (listed or "").split("\0") if name not in ("", "./")]
    # A repository that ignores the whole project says nothing about its files.
    if names or (listed is not None and git(project, *_LISTING) not in (None, "", "./\0")):
        for path in (base / name for name in names if set(NEVER_SOURCE).isdisjoint(name.split("/"))):
            is_repository = path.is_dir() and not path.is_symlink()
            yield from _source_files(path, project, unseen) if is_repository else [path]
        return
    yield root
    for folder, inner, files in os.walk(root):
        yield from (Path(folder, name) for name in (*files, *inner))
        inner[:] = [name for name in inner if name not in NEVER_SOURCE and Path(folder, name) not in unseen]


def _digest_of_file(path: Path) -> str | None:
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return f"link to {os.readlink(path)}"  # noqa: PTH115 (Path would drop a final slash)
    if not stat.S_ISREG(mode):
        return None
    with path.open("rb") as file:
        return _digest(iter(lambda: file.read(archive.CHUNK), b""), mode)


def _digest(chunks: Iterable[bytes], mode: int) -> str:
    digest = hashlib.sha256(b"x" if mode & stat.S_IXUSR else b"-")
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()[:32]


def _held(saved: SavedVolume, member: tarfile.TarInfo | None) -> str | None:
    if member is None:
        return None
    if member.issym():
        return f"link to {member.linkname}"
    return _digest(saved.chunks(member.offset_data, member.offset_data + member.size), member.mode)


def with_edits(saved: SavedVolume, root: Path, top: str, now: Mapping[str, str], as_root: bool) -> Iterator[bytes]:
    """The saved archive, in which `root` is called `top`, with what the user has changed since. Raises StartError."""
    edited = {str(PurePath(top, p)): p for p in saved.given.keys() | now.keys() if saved.given.get(p) != now.get(p)}
    if not edited:
        return saved.chunks()
    try:
        with tarfile.open(saved.file, "r:") as tar:
            members = tar.getmembers()
    except (OSError, tarfile.TarError) as error:
        raise StartError(f"could not read its saved copy of {root}: {error}") from None
    by_name = {member.name: member for member in members}
    for name, path in edited.items():
        member = by_name.get(name)
        if not (member and member.isdir()) and _held(saved, member) not in (saved.given.get(path), now.get(path)):
            raise StartError(
                f"cannot start from the saved state: the clone had {'changed' if member else 'deleted'} its copy of "
                f"{root / path}, and yours has changed since too; undo your change, or seed a new clone. If that file "
                "is data, have git ignore it"
            )
    folders = {member.name for member in members if member.isdir()}
    written = {PurePath(path) for path in edited.values() if path in now}
    written |= {above for path in written for above in path.parents if str(top / above) not in folders}
    kept = (saved.chunks(m.offset, m.offset_data + m.size + -m.size % 512) for m in members if m.name not in edited)
    new = (archive.tree(root / p, str(top / p), [root / p], Path(), as_root=as_root) for p in sorted(written))
    return archive.finished(chain.from_iterable(chain(kept, new)))
