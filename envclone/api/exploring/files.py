"""A failure as an experiment file. No file that is there is ever replaced."""

import os
import re
from itertools import count
from pathlib import Path

import yaml

from envclone.api.writing import as_yaml
from envclone.load.documents import PARSER
from envclone.model.errors import InputError, Problem
from envclone.trials.exploring.result import Failure

FOUND = Path("experiments/found")
"""A subfolder, so that `trial` and `ci` do not run what is known to be refuted."""
LONGEST_NAME = 120


def require_writable(folder: Path) -> None:
    """Before the budget is spent. The folder is made only once there is something to put in it."""
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        flaw = "cannot be written to" if nearest.is_dir() else "is not a folder"
        raise InputError(
            Problem("unwritable", f"failures go to {folder}, but {nearest} {flaw}; name another with --output")
        )


def experiment_text(source: str, failure: Failure) -> str:
    """The source with other faults. It is edited as nodes, since a value such as `1.10` must keep its spelling."""
    top = next(node for node in yaml.compose_all(source, Loader=PARSER) if isinstance(node, yaml.MappingNode))
    written = as_yaml({"faults": [fault.written() for fault in failure.faults]})
    (faults,) = next(yaml.compose_all(written, Loader=PARSER)).value
    keys = [key.value for key, _ in top.value]
    if "faults" in keys:
        top.value[keys.index("faults")] = faults
    else:
        top.value.insert(keys.index("workload") + 1 if "workload" in keys else len(keys), faults)
    _spell_out_nulls(top, set())
    origin, broken = (" ".join(text.split()) for text in (failure.explored, ", ".join(failure.breaks)))
    heading = f"# Found by envclone from {origin}. These faults break: {broken}"
    body: str = yaml.serialize(top, allow_unicode=True, width=120)
    return "".join(each for each in heading if each.isprintable()) + f"\n{body}"


def _spell_out_nulls(node: yaml.Node, seen: set[int]) -> None:
    """Inside {} or [], PyYAML would write an empty value in quotes, which is text."""
    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, yaml.ScalarNode):
        node.value = node.value or ("null" if node.tag.endswith(":null") else "")
        return
    for child in node.value:
        for part in child if isinstance(child, tuple) else (child,):
            _spell_out_nulls(part, seen)


def write_failure(folder: Path, source: str, failure: Failure) -> Path:
    """A file that already says the same is used again. Raises OSError."""
    content = experiment_text(source, failure).encode()
    words = [Path(failure.explored).stem, *(f"{fault.kind} {fault.target}" for fault in failure.faults)]
    name = re.sub(r"[\W_]+", "-", " ".join(words)).encode()[:LONGEST_NAME].decode(errors="ignore").strip("-")
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder / f"{name}{f'-{number}' if number > 1 else ''}.yaml" for number in count(1))
    return next(path for path in paths if _claim(path, content))


def _claim(path: Path, content: bytes) -> bool:
    try:
        file = path.open("xb")
    except FileExistsError:
        return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()
        raise
    return True
