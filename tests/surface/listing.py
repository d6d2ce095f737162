"""The released surface, in release/: a line for each subject, with all that is promised of it."""

import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

from scripts.reference.parts import PARTS
from tests.surface import printed

FOLDER = Path(__file__).with_name("release")
EXTEND = "python -m tests.surface.listing"
SOURCES = {
    **{name: part.facts for name, part in PARTS.items()},
    "json": partial(printed.facts, printed.everyday),
    "json-of-trials": partial(printed.facts, printed.trying),
}


def promised(name):
    path = FOLDER / f"{name}.txt"
    lines = (line.split(": ", 1) for line in (path.read_text().splitlines() if path.exists() else ()))
    return {(subject, value) for subject, values in lines for value in values.split(" | ")}


def as_text(facts):
    by_subject = defaultdict(list)
    for subject, value in sorted(facts):
        by_subject[subject].append(value)
    return "".join(f"{subject}: {' | '.join(values)}\n" for subject, values in by_subject.items())


def extend(names):
    """It only adds, so it cannot hide a broken promise."""
    FOLDER.mkdir(exist_ok=True)
    for name in names:
        (FOLDER / f"{name}.txt").write_text(as_text(promised(name) | set(SOURCES[name]())))


if __name__ == "__main__":
    extend(sys.argv[1:] or SOURCES)
