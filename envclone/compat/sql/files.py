"""The scripts of one side, in the order in which migration tools apply them."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from envclone.compat.side import Side
from envclone.compat.sql.folders import files_of, planned
from envclone.model.errors import InputError, Location, Problem

UNDO_FILE = re.compile(r"(?i:(?:^|\.)down|\.undo|\.rollback)\.(?i:sql)$|^U\d[\d._]*__")
UNDO_FOLDERS = {"down": "up", "revert": "deploy", "verify": "deploy"}
FLYWAY = re.compile(r"([VB])(\d+(?:[._]\d+)*)(?:__|\.sql$)")
# goose, sql-migrate, dbmate, node-pg-migrate, Play, MyBatis and tern.
SECTION = re.compile(
    r"(?im)^[ \t]*(?:--[ \t]*(?:\+goose[ \t]+|\+migrate[ \t]+|migrate:)(up|down)\b|--[ \t]*(up|down) migration\s*$"
    r"|(?:#[ \t]*)?-{2,}[ \t]*!(up|down)s\b|--[ \t]*//[ \t]*@(undo)|-{4} create above / (drop) below).*"
)


@dataclass(frozen=True)
class Script:
    name: str
    text: str
    """With what undoes a migration blanked out."""
    is_versioned: bool = False

    def error(self, message: str, line: int) -> InputError:
        return InputError(Problem("bad-schema", message, Location(self.name, line)))


def read_scripts(side: Side) -> list[Script]:
    if side.path and side.path.is_dir():
        found = files_of(side, side.path)
        files = {name: file for name, file in found.items() if name.lower().endswith(".sql")}
        if not files:
            raise side.error("bad-schema", "this folder holds no .sql file")
        order = planned(found["sqitch.plan"], set(files)) if "sqitch.plan" in found else _in_order(list(files))
        return [_script(files[name].name, files[name].text, name) for name in order]
    if side.path or isinstance(side.given, str):
        return [_script(side.name, side.text, "")]
    texts = side.given
    if not isinstance(texts, dict) or not all(isinstance(part, str) for item in texts.items() for part in item):
        raise side.error("bad-schema", "SQL is given as text, as {file name: text}, or as the Path of a file or folder")
    return [_script(name, texts[name], name) for name in _in_order(list(texts))]


def _script(shown: str, text: str, relative: str) -> Script:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    kept, start, is_up = [], 0, True
    for mark in SECTION.finditer(text):
        part = text[start : mark.start()]
        kept += [part if is_up else "\n" * part.count("\n"), ";", "\n" * mark[0].count("\n")]
        start, is_up = mark.end(), mark[mark.lastindex or 0].lower() == "up"
    kept.append(text[start:] if is_up else "")
    return Script(shown, "".join(kept), bool(re.search(r"(?:^|/)[VB]?\d", relative)))


def _in_order(names: list[str]) -> list[str]:
    paths = {name: PurePosixPath(name) for name in names}
    known = {str(part) for path in paths.values() for part in (path, *path.parents)}
    kept = [name for name, path in paths.items() if not _undoes(path, known)]
    versions = {name: _numbers(found[2]) for name in kept if (found := FLYWAY.match(paths[name].name))}
    # On an empty database, Flyway starts from its newest baseline.
    if baselines := [name for name in versions if paths[name].name.startswith("B")]:
        start = max(baselines, key=versions.__getitem__)
        kept = [name for name in kept if name == start or name not in versions or versions[name] > versions[start]]

    def rank(name: str) -> tuple[object, ...]:
        stem = str(paths[name].with_suffix("")) if paths[name].name else name
        # Diesel's versions are their digits alone: 2024-01-31-120000 and 20240201120000 are neighbours.
        stem = re.sub(r"^(\d{4})-(\d\d)-(\d\d)-(\d{6})", r"\1\2\3\4", stem)
        parts = re.split(r"([0-9]{1,30})", stem.lower())
        natural = [int(part) if index % 2 else part for index, part in enumerate(parts)]
        return paths[name].name.startswith(("R__", "afterMigrate")), versions.get(name, ()), natural, name

    return sorted(kept, key=rank)


def _undoes(path: PurePosixPath, known: set[str]) -> bool:
    """`3_scale_down.sql` and `verify/` may be ordinary, so they count only beside their counterparts."""
    others = [one.with_name(UNDO_FOLDERS[one.name]) for one in path.parents if one.name in UNDO_FOLDERS]
    if path.name.endswith(("_down.sql", "-down.sql")):
        others.append(path.with_name(path.name.removesuffix("down.sql") + "up.sql"))
    return bool(UNDO_FILE.search(path.name)) or any(str(other) in known for other in others)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number[:30]) for number in re.split(r"[._]", version))
