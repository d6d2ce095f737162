"""The rules of a .dockerignore file.

The SDK's matcher ignores case and misses exceptions with wildcards. Either would hide a changed file from the key.
"""

import posixpath
import re
from dataclasses import dataclass

_TOKEN = re.compile(r"\*\*/?|\\.|\[(?:\\.|[^\]\\])+\]|.")


@dataclass(frozen=True)
class Verdict:
    """On one path, with the rules that it hands down to what is in it."""

    is_ignored: bool = False
    matched: frozenset[int] = frozenset()
    decisive: frozenset[int] = frozenset()


class IgnoreRules:
    def __init__(self, text: str) -> None:
        """Raises ValueError for a pattern that is not valid."""
        self._rules: list[tuple[re.Pattern[str], bool]] = []
        self._exceptions: list[list[re.Pattern[str] | None]] = []
        for line in text.removeprefix("\ufeff").splitlines():
            if line.startswith("#") or not (pattern := line.strip().removeprefix("!").strip()):
                continue
            pattern = posixpath.normpath(pattern).lstrip("/")
            ignores = not line.strip().startswith("!")
            self._rules.append((_compile(pattern), ignores))
            if not ignores:
                parts = pattern.split("/")
                self._exceptions.append([None if "**" in part or "[" in part else _compile(part) for part in parts])

    def judge(self, path: str, parent: Verdict) -> Verdict:
        """By the manual, the last rule that matches the path or a parent wins. BuildKit inherits only the rules that
        changed a parent's fate. A path is ignored when both agree."""
        own = {index for index, (pattern, _) in enumerate(self._rules) if pattern.fullmatch(path)}
        if not own and not parent.matched:
            return parent
        ignored, decisive = False, set(parent.decisive)
        for index in sorted(own | parent.decisive):
            if index in parent.decisive or self._rules[index][1] != ignored:
                ignored = self._rules[index][1]
                decisive.add(index)
        matched = parent.matched | own
        return Verdict(ignored and self._rules[max(matched)][1], matched, frozenset(decisive))

    def may_except_below(self, folder: str) -> bool:
        return any(_leads_into(exception, folder.split("/")) for exception in self._exceptions)


def _leads_into(exception: list[re.Pattern[str] | None], folder: list[str]) -> bool:
    for pattern, name in zip(exception, folder, strict=False):
        if pattern is None:
            return True
        if not pattern.fullmatch(name):
            return False
    return len(exception) > len(folder)


def _compile(pattern: str) -> re.Pattern[str]:
    expression = ""
    for match in _TOKEN.finditer(pattern):
        token = match[0]
        if token.startswith("**"):
            is_suffix = match.span() == (0, 2) and not re.search(r"[*?[\\]", pattern[2:])
            expression += ".*" if is_suffix or match.end() == len(pattern) else "(?:.*/)?"
        elif token.startswith("["):
            expression += "[" + token[1:].replace("[", r"\[")
        else:
            expression += {"*": "[^/]*", "?": "[^/]"}.get(token) or re.escape(token[-1])
    try:
        return re.compile(expression, re.DOTALL)
    except re.error:
        raise ValueError(f"the pattern {pattern!r} is not valid") from None
