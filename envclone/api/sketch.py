"""The outline of an OpenAPI document, from nothing but the calls that were seen."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from envclone.compat.openapi.vocabulary import METHODS
from envclone.hub.watch.operations import WORD, SeenOperation

CODE_SUFFIXES = frozenset(
    (
        ".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rb", ".java", ".kt", ".scala", ".cs", ".rs",
        ".php", ".ex", ".exs", ".clj", ".swift", ".c", ".cc", ".cpp", ".lua", ".dart",
    )
)  # fmt: skip
NOT_OWN_CODE = ("node_modules", "vendor", "venv", "site-packages", "target", "dist", "build")
MOST_FILES = 5000
MOST_BYTES = 1 << 20  # of one file
SPELT_OUT = re.compile(rb"""[/"'`?&]([A-Za-z_$][\w.$-]{0,39})""")


def words_in_code(folders: Iterable[Path]) -> frozenset[str]:
    """What follows a slash or opens a string. A name that is among these gives nothing away that the code does not."""
    words: set[bytes] = set()
    for path in islice(_code_files(folders), MOST_FILES):
        with suppress(OSError), path.open("rb") as file:
            words.update(SPELT_OUT.findall(file.read(MOST_BYTES)))
    return frozenset(word.decode() for word in words)


def sketch(calls: Iterable[SeenOperation], words: Collection[str], title: str) -> dict[str, Any] | None:
    """None if some path has no part that is known to be a name, and not an id."""
    seen: dict[tuple[str, str], list[SeenOperation]] = {}
    for call in calls:
        if call.method.lower() in METHODS and call.path.startswith("/"):
            seen.setdefault((_template(call.path, words), call.method.lower()), []).append(call)
    if not seen or any(re.fullmatch(r"(/\{id\d*\})+/?", template) for template, _ in seen):
        return None
    paths: dict[str, Any] = {}
    for (template, method), alike in sorted(seen.items()):
        names = sorted({name for call in alike for name in call.query_names if name in words})
        parameters = [
            *({"name": name, "in": "path", "required": True, "schema": {}} for name in re.findall("{(.*?)}", template)),
            *({"name": name, "in": "query", "schema": {}} for name in names),
        ]
        statuses = sorted({str(status) for call in alike for status in call.statuses if 100 <= status < 600})
        paths.setdefault(template, {})[method] = {
            **({"parameters": parameters} if parameters else {}),
            "responses": {status: {"description": "Seen."} for status in statuses}
            or {"default": {"description": "No reply was seen."}},
        }
    return {"openapi": "3.1.0", "info": {"title": title, "version": "1"}, "paths": paths}


def _template(path: str, words: Collection[str]) -> str:
    segments, ids = [], 0
    for segment in path.split("/"):
        is_name = not segment or (segment in words and bool(WORD.fullmatch(segment)))
        ids += not is_name
        segments.append(segment if is_name else f"{{id{ids if ids > 1 else ''}}}")
    return "/".join(segments)


def _code_files(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in dict.fromkeys(folders):
        for parent, children, names in os.walk(folder):
            children[:] = sorted(name for name in children if name[0] != "." and name not in NOT_OWN_CODE)
            paths = (Path(parent, name) for name in sorted(names) if name[0] != ".")
            yield from (path for path in paths if path.suffix in CODE_SUFFIXES and os.path.isfile(path))  # noqa: PTH113
