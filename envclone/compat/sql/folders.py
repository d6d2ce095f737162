"""The files of a folder of migrations: those that are SQL, and those that are not but may change the schema."""

import os
import re
from pathlib import Path, PurePosixPath

from envclone.compat.side import Side
from envclone.model.errors import InputError

NOT_ENTERED = ("node_modules", "__pycache__")
OTHER_LANGUAGES = re.compile(
    r"(?i)\.(?:py|[mc]?[jt]s|rb|go|xml|ya?ml|json|java|kt|groovy|scala|clj|edn|php|cs|exs|rs|sh|ddl|p(?:g|l)?sql|sql\.\w+)$"
)
LEFTOVER = re.compile(r"(?i)\.(?:bak|orig|old|swp|disabled)$|_snapshot\.json$")
VERSIONED = re.compile(r"(?:^|/)(?:[VvBMm]?_?\d|R__)")
# DDL in a string, Liquibase, Alembic, Django, Rails, Ecto, goose and Knex.
MIGRATION = re.compile(
    r"(?i:\b(?:alter|create|drop)\s+table\b)|databaseChangeLog|\bdown_revision\b|migrations\.Migration\b"
    r"|(?:ActiveRecord::|Ecto\.)Migration\b|\bAdd(?:Named)?Migration|exports\.up\b|\bexport\b.{0,20}\bup\b"
)
PLANNED = re.compile(r"(?m)^[ \t]*([-+@]?)[ \t]*(\w\S*)")


def files_of(side: Side, folder: Path) -> dict[str, Side]:
    """By their paths in the folder. Links to folders are followed, once each."""
    found, seen = dict[str, Side](), {folder.resolve()}
    for parent, folders, names in os.walk(folder, followlinks=True):
        kept = {Path(parent, name).resolve(): name for name in sorted(folders, reverse=True) if name[0] != "."}
        folders[:] = sorted(name for real, name in kept.items() if real not in seen and name not in NOT_ENTERED)
        seen |= kept.keys()
        paths = (Path(parent, name) for name in sorted(names) if name[0] != ".")
        found |= {path.relative_to(folder).as_posix(): side.beside(path) for path in paths}
    return found


def unread_migrations(side: Side) -> list[str]:
    """The names of the files that are migrations, and not SQL. Each candidate is read, so the fingerprint has it."""
    if not (side.path and side.path.is_dir()):
        return []
    files = files_of(side, side.path).items()
    return [
        file.name
        for name, file in files
        if OTHER_LANGUAGES.search(name) and not LEFTOVER.search(name) and _is_migration(name, file)
    ]


def _is_migration(name: str, file: Side) -> bool:
    try:
        text = file.text
    except InputError:
        return True
    path = PurePosixPath(name)
    # Beside a migration's SQL, some tools keep notes on it.
    is_numbered = VERSIONED.search(path.name if path.suffix in (".json", ".yaml", ".yml") else name)
    return bool(MIGRATION.search(text) or (is_numbered and text.strip()))


def planned(plan: Side, present: set[str]) -> list[str]:
    """Sqitch's scripts have no numbers: its plan orders them. A reworked change keeps its old script under a tag."""
    steps = PLANNED.findall(plan.text)
    order = []
    for index, (mark, change) in enumerate(steps):
        if mark == "-":
            raise plan.error("bad-schema", f"this plan reverts {change!r}, which is not modelled; use a dump")
        if mark != "@":
            later = steps[index + 1 :]
            is_reworked = any(name == change and kind != "@" for kind, name in later)
            suffixes = [f"@{name}" for kind, name in later if kind == "@"] if is_reworked else [""]
            scripts = [name for suffix in suffixes if (name := f"deploy/{change}{suffix}.sql") in present]
            if not scripts:
                raise plan.error("bad-schema", f"the change {change!r} has no script in deploy/")
            order.append(scripts[0])
    return order
