"""Which images a Dockerfile starts from or copies from. All else in it is left to BuildKit."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

_DIRECTIVE = re.compile(r"#\s*(syntax|escape|check)\s*=\s*(\S+)", re.IGNORECASE)
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\S)+""")
_HEREDOC = re.compile(r"""\d*<<-?(["']?)([^<"']+)\1""")
_SOURCE = re.compile(r"""(?:^--from=|^--mount=["']?(?:.*,)?from=)["']?([^,"']+)""")
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?([-+])([^${}]*))?\}")


@dataclass(frozen=True)
class Reference:
    name: str
    """With the build's arguments filled in."""
    written: str
    lines: range
    platform: str | None = None
    """Empty if it cannot be resolved."""
    is_base: bool = False


@dataclass
class _Stage:
    name: str | None
    references: list[Reference] = field(default_factory=list)
    earlier: list[int] = field(default_factory=list)


class Dockerfile:
    def __init__(
        self, text: str, arguments: Mapping[str, str], target: str | None, automatic: Mapping[str, str] | None = None
    ) -> None:
        self.text = text
        self._lines = text.removeprefix("\ufeff").split("\n")
        directives = self._directives()
        self.syntax = directives.get("syntax")
        self._escape = directives.get("escape", "\\")
        self._stages = self._read_stages(arguments, automatic or {})
        self.stage_names = {stage.name for stage in self._stages}
        references = list(self._references_of(target))
        self.is_resolved = all("$" not in reference.name for reference in references)
        self.references = [reference for reference in references if "$" not in reference.name]
        """Those that the target may need, and that are not stages."""

    def with_images(self, images: Mapping[str, str]) -> str:
        """The text with other images in place of these, and every line where it was."""
        if not (replaced := [reference for reference in self.references if reference.name in images]):
            return self.text
        lines = list(self._lines)
        for reference in replaced:
            keyword = r"(?i:^\s*(?:from\s+)?(?:--\S+\s+)*|from=[\"']?)"
            place = re.compile(rf"({keyword}){re.escape(reference.written)}(?![^\s,\"'\\`])")
            for number in reference.lines:
                lines[number], count = place.subn(rf"\g<1>{images[reference.name]}", lines[number], count=1)
                if count:
                    break
        return "\n".join(lines)

    def _directives(self) -> dict[str, str]:
        found = {}
        for line in self._lines:
            if not (match := _DIRECTIVE.match(line.strip())):
                break
            found[match[1].lower()] = match[2]
        return found

    def _instructions(self) -> Iterator[tuple[str, list[str], range]]:
        numbered = enumerate(self._lines)
        text, first = "", 0
        for number, line in numbered:
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            first = first if text else number
            text += line.rstrip().removesuffix(self._escape)
            if line.rstrip().endswith(self._escape) or not text.strip():
                continue
            keyword, *words = _WORD.findall(text)
            text = ""
            yield keyword.upper(), words, range(first, number + 1)
            if keyword.upper() in ("RUN", "COPY", "ADD", "ONBUILD"):
                for heredoc in filter(None, map(_HEREDOC.fullmatch, words)):
                    if any(later.strip() == heredoc[2] for later in self._lines[number + 1 :]):
                        next((body for _, body in numbered if body.strip() == heredoc[2]), None)

    def _read_stages(self, arguments: Mapping[str, str], automatic: Mapping[str, str]) -> list[_Stage]:
        stages: list[_Stage] = []
        values = {name: arguments.get(name, value) for name, value in automatic.items()}
        for keyword, words, lines in self._instructions():
            flags = [word for word in words if word.startswith("--")]
            if keyword == "ARG" and not stages:
                for name, equals, default in (word.partition("=") for word in words):
                    if equals or name in arguments:
                        values[name] = arguments.get(name, _expand(default, values))
            elif keyword == "FROM" and (plain := words[len(flags) :]):
                platforms = (_expand(flag.partition("=")[2], values) for flag in flags if "--platform=" in flag)
                platform = next(("" if "$" in found else found for found in platforms), None)
                base = Reference(_expand(plain[0], values), plain[0], lines, platform, is_base=True)
                stage = _Stage(plain[2].lower() if len(plain) > 2 else None)
                # Unlike a source of files, a base can only be a stage that came before.
                if earlier := [index for index, other in enumerate(stages) if other.name == base.name.lower()]:
                    stage.earlier += earlier
                else:
                    stage.references.append(base)
                stages.append(stage)
            elif keyword in ("COPY", "RUN") and stages:
                for source in filter(None, map(_SOURCE.match, flags)):
                    stages[-1].references.append(Reference(_expand(source[1], values), source[1], lines))
        return stages

    def _references_of(self, target: str | None) -> Iterator[Reference]:
        numbers = {str(index): index for index in range(len(self._stages))}
        numbers |= {stage.name: index for index, stage in enumerate(self._stages) if stage.name}
        last = numbers.get(target.lower() if target else str(len(self._stages) - 1))
        needed = [] if last is None else [last]
        for index in needed:
            others = list(self._stages[index].earlier)
            for reference in self._stages[index].references:
                if not reference.is_base and reference.name.lower() in numbers:
                    others.append(numbers[reference.name.lower()])
                elif reference.name and reference.name != "scratch":
                    yield reference
                    if "$" in reference.name:
                        # It could be any stage.
                        others += range(len(self._stages))
            needed += [other for other in dict.fromkeys(others) if other not in needed]


def _expand(word: str, values: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        found = values.get(match[1] or match[2], "")
        if match[3] == "+":
            return match[4] if found else ""
        return found or match[4] or ""

    word = word.replace('"', "").replace("'", "")
    # Twice, for a default that is itself a variable.
    return _VARIABLE.sub(value, _VARIABLE.sub(value, word))
