"""What several commands said to one question, and where they disagree."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

DEEPEST = 20
"""Below this many levels of JSON, values are compared whole."""
MOST_LINES = 2000
"""Longer answers are compared whole, since aligning lines takes quadratic time."""
_ABSENT = object()


@dataclass(frozen=True)
class Answer:
    command: str
    exit: int
    answer: str
    """Its standard output."""
    stderr: str
    """The end of it."""
    seconds: float
    truncated: bool = False

    @property
    def counts(self) -> bool:
        """What a command printed before it failed, or the start of a longer text, may agree only by chance."""
        return self.exit == 0 and not self.truncated


@dataclass(frozen=True)
class Disagreement:
    at: str
    """`answer`, lines of the first answer, or a path into JSON."""
    said: dict[int, str | None]
    """By each command's number, from 1. None if it has nothing there."""


def disagreements(answers: Sequence[Answer]) -> list[Disagreement]:
    """Among those that count. JSON is compared as data; in text, only space at the ends of lines is ignored."""
    texts = {number: each.answer for number, each in enumerate(answers, 1) if each.counts}
    try:
        return list(
            _in_json("$", {number: json.loads(text, parse_float=_number) for number, text in texts.items()}, DEEPEST)
        )
    except (ValueError, RecursionError):
        return list(_in_text({n: [line.rstrip() for line in text.strip().splitlines()] for n, text in texts.items()}))


def agree(answers: Sequence[Answer], found: Sequence[Disagreement]) -> bool:
    return not found and all(each.counts for each in answers)


def _number(text: str) -> float | int:
    """JSON has one kind of number, so 2.0 is 2."""
    return int(value) if (value := float(text)).is_integer() and abs(value) < 2**53 else value


def _in_json(path: str, values: dict[int, object], depth: int) -> Iterator[Disagreement]:
    objects = {number: value for number, value in values.items() if isinstance(value, dict)}
    if depth and len(objects) == len(values):
        for key in dict.fromkeys(key for value in objects.values() for key in value):
            step = f".{key}" if key.isidentifier() else f"[{json.dumps(key, ensure_ascii=False)}]"
            yield from _in_json(path + step, {n: value.get(key, _ABSENT) for n, value in objects.items()}, depth - 1)
        return
    said = {n: None if v is _ABSENT else json.dumps(v, sort_keys=True, ensure_ascii=False) for n, v in values.items()}
    if len(set(said.values())) > 1:
        yield Disagreement("answer" if path == "$" else path, said)


def _in_text(texts: dict[int, list[str]]) -> Iterator[Disagreement]:
    """Each stretch between the lines that all of them share."""
    first = next(iter(texts.values()))
    is_short = max(map(len, texts.values())) <= MOST_LINES
    places = {number: _places(first, lines) if is_short else {} for number, lines in texts.items()}
    shared = [index for index in range(len(first)) if all(index in each for each in places.values())]
    for before, after in zip([-1, *shared], [*shared, len(first)], strict=True):
        said = {
            number: "\n".join(lines[places[number].get(before, -1) + 1 : places[number].get(after)]) or None
            for number, lines in texts.items()
        }
        if len(set(said.values())) > 1:
            yield Disagreement(_lines_between(before + 1, after + 1) if shared else "answer", said)


def _places(first: list[str], other: list[str]) -> dict[int, int]:
    """Where `other` has each line of `first` that it has."""
    blocks = SequenceMatcher(None, first, other).get_matching_blocks()
    return {here + step: there + step for here, there, size in blocks for step in range(size)}


def _lines_between(before: int, after: int) -> str:
    if after - before == 1:
        return f"after line {before}" if before else "before line 1"
    return f"line {before + 1}" if after - before == 2 else f"lines {before + 1} to {after - 1}"
