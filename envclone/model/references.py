"""`${a.b}` in users' text. `$NAME` and `${NAME}` have no dot and belong to the shell; `$${a.b}` is literal."""

import re
from collections.abc import Callable, Iterator

from envclone.model.errors import Location, Problem

RESERVED_WORDS = ("any", "aws", "workload", "self", "env", "item", "saved")
# An item's field may be a spreadsheet column, with spaces in its name.
REFERENCE = re.compile(r"(\$?)\$\{(item\.[^{}$\n]+|[\w-]+(?:\.[\w-]+)+|[\w.-]+@[\w./-]+\.[\w-]+)\}")
# In place of a schema's file: `shop.models:Order`.
PYTHON_MODEL = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
NEEDS_NO_QUOTES = re.compile(r"[\w@%+=:,./-]+", re.ASCII)
SHELLS = ("sh", "bash", "dash", "zsh", "ash", "ksh")
SCRIPT_OPTION = re.compile("-[a-z]*c[a-z]*")
TAKES_A_WORD = re.compile("[-+][a-z]*[oO]")

Command = str | tuple[str, ...]
Lookup = Callable[[str], str]


def references_in(value: object) -> Iterator[str]:
    """The names referred to in a string, or anywhere in the values of a list or mapping."""
    if isinstance(value, str):
        yield from (name for escape, name in REFERENCE.findall(value) if not escape)
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from references_in(part)


def unset_variable(name: str, location: Location | None = None) -> Problem:
    return Problem("unset-variable", f"${{env.{name}}}: {name} is not set here", location)


def differs_by_clone(value: object) -> bool:
    return any(not name.startswith("env.") and name != "self.python" for name in references_in(value))


def literal(text: str) -> str:
    """Text that `expand` gives back unchanged."""
    return REFERENCE.sub(lambda found: f"{found[1]}$${{{found[2]}}}", text)


def split(text: str) -> list[str]:
    """Literal text at the even positions, and the names of references between."""
    parts, pieces, position = list[str](), list[str](), 0
    for found in REFERENCE.finditer(text):
        pieces.append(text[position : found.start()])
        position = found.end()
        if found[1]:
            pieces.append(found[0][1:])
        else:
            parts += ["".join(pieces), found[2]]
            pieces.clear()
    return [*parts, "".join(pieces) + text[position:]]


def renamed(text: str, rename: Lookup) -> str:
    """With other names in its references."""
    return REFERENCE.sub(lambda found: found[0] if found[1] else f"${{{rename(found[2])}}}", text)


def expand(text: str, lookup: Lookup) -> str:
    return "".join(lookup(part) if index % 2 else part for index, part in enumerate(split(text)))


def expand_command(command: Command, lookup: Lookup) -> tuple[list[str], dict[str, str]]:
    """Return the arguments to run, and variables to add to the environment.

    In a shell's script, a value that the shell could misread travels in a variable, so it is never parsed as code.
    """
    words = ("/bin/sh", "-c", command) if isinstance(command, str) else command
    script, variables = _script_index(words), dict[str, str]()
    arguments = [
        _expand_script(word, lookup, variables) if index == script else expand(word, lookup)
        for index, word in enumerate(words)
    ]
    return arguments, variables


def is_shell(word: str) -> bool:
    return word.rpartition("/")[2] in SHELLS


def _script_index(words: tuple[str, ...]) -> int | None:
    """Where the script of `sh -c` is: the first word after the shell's own options, if one of them is -c."""
    shell = next((index for index, word in enumerate(words) if is_shell(word)), len(words))
    reads_script = False
    for index in range(shell + 1, len(words)):
        if words[index].startswith(("-", "+")):
            reads_script |= bool(SCRIPT_OPTION.fullmatch(words[index]))
        elif not TAKES_A_WORD.fullmatch(words[index - 1]):
            return index if reads_script else None
    return None


def _expand_script(text: str, lookup: Lookup, variables: dict[str, str]) -> str:
    script = ""
    for index, part in enumerate(split(text)):
        if index % 2 == 0:
            script += part
        elif NEEDS_NO_QUOTES.fullmatch(value := lookup(part)):
            script += value
        else:
            name = f"ENVCLONE_VALUE_{len(variables)}"
            variables[name] = value
            script += {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}[_open_quote(script)] % name
    return script


def _open_quote(script: str) -> str:
    quote, escaped, comment, previous = "", False, False, " "
    for character in script:
        if comment:
            comment = character != "\n"
        elif escaped:
            escaped = False
        elif character == "\\" and quote != "'":
            escaped = True
        elif character == "#" and not quote and previous.isspace():
            comment = True
        elif character in "'\"" and quote in ("", character):
            quote = "" if quote else character
        previous = character
    return quote
