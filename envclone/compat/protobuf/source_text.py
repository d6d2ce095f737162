"""What has to be found in a .proto file before protoc sees it: its imports and its custom options."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

TOKEN = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|("(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|\w+|\S)""", re.DOTALL)
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    line: int
    value: str
    """The path of an import, or an option without its spaces and comments."""


def find_imports(text: str) -> list[Span]:
    """Each whole `import` statement."""
    tokens = _tokens(text[: text.find(";", text.rfind("import")) + 1]) if "import" in text else []
    found = []
    for index, token in enumerate(tokens):
        if token[0] != "import":
            continue
        rest = tokens[index + 1 : index + 4]
        if rest and rest[0][0] in ("public", "weak", "option"):
            del rest[0]
        if len(rest) > 1 and rest[0][0][0] in "\"'" and rest[1][0] == ";":
            found.append(Span(token.start(), rest[1].end(), text.count("\n", 0, token.start()) + 1, rest[0][0][1:-1]))
    return found


def find_custom_options(text: str) -> list[Span]:
    """Each option whose name is in parentheses, with whatever has to go with it for the rest to stay valid."""
    tokens = _tokens(text)
    words = [token[0] for token in tokens]
    found, line, counted = [], 1, 0
    for first, last in _option_runs(words):
        start = tokens[first].start()
        line, counted = line + text.count("\n", counted, start), start
        found.append(Span(start, tokens[last].end(), line, "".join(words[first : last + 1]).strip("[],;")))
    return found


def replaced(text: str, changes: Iterable[tuple[Span, str]]) -> str:
    """The text with each span replaced, and every line where it was."""
    parts, done = [], 0
    for span, new in sorted(changes, key=lambda change: change[0].start):
        if span.start >= done:
            parts += [text[done : span.start], new, " ", "\n" * text.count("\n", span.start, span.end)]
            done = span.end
    return "".join([*parts, text[done:]])


def _tokens(text: str) -> list[re.Match[str]]:
    return [match for match in TOKEN.finditer(text) if match[1]]


def _option_runs(words: list[str]) -> Iterator[tuple[int, int]]:
    index = 0
    while index < len(words) - 1:
        if words[index : index + 2] == ["option", "("] and words[index - 1] != "rpc":
            end = _next_of(words, index, (";",))
            yield index, end
            index = end
        elif words[index] == "[":
            ends = [index]
            while ends[-1] < len(words) - 1 and words[ends[-1]] in ("[", ","):
                ends.append(_next_of(words, ends[-1] + 1, (",", "]")))
            yield from _runs_in_brackets(words, ends)
            index = ends[-1]
        index += 1


def _runs_in_brackets(words: list[str], ends: list[int]) -> Iterator[tuple[int, int]]:
    """`ends` are the places of the two brackets and of the commas between them."""
    custom = [words[start + 1] == "(" for start in ends[:-1]]
    if all(custom):
        yield ends[0], ends[-1]
        return
    first_kept = custom.index(False)
    for item in (item for item, is_custom in enumerate(custom) if is_custom):
        yield (ends[item] + 1, ends[item + 1]) if item < first_kept else (ends[item], ends[item + 1] - 1)


def _next_of(words: list[str], start: int, wanted: tuple[str, ...]) -> int:
    depth = 0
    for index in range(start, len(words)):
        if depth == 0 and words[index] in wanted:
            return index
        depth += (words[index] in OPENERS) - (words[index] in CLOSERS)
    return len(words) - 1
