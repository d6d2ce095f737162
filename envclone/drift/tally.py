"""What a comparison has found: differences, what agreed, and what could not be compared."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from envclone.drift.production import Gap

ASPECTS = ("service", "resource", "image", "replicas", "setting", "edge", "latency", "errors", "file")


@dataclass(frozen=True)
class Difference:
    aspect: str
    subject: str
    project: str | None
    production: str | None
    """What each side has, in words. None is a side that lacks the subject."""


@dataclass
class Tally:
    format: str
    ignore: Sequence[str] = ()
    differences: list[Difference] = field(default_factory=list)
    ignored: list[Difference] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    compared: Counter[str] = field(default_factory=Counter)

    @property
    def exit_code(self) -> int:
        """With nothing compared there is no verdict."""
        return 1 if self.differences else 0 if self.compared else 3

    def agree(self, aspect: str) -> None:
        self.compared[aspect] += 1

    def differ(self, aspect: str, subject: str, project: str | None, production: str | None) -> None:
        difference, spellings = (
            Difference(aspect, subject, project, production),
            (subject, aspect, f"{aspect} {subject}"),
        )
        if any(fnmatchcase(spelling, pattern) for pattern in self.ignore for spelling in spellings):
            self.ignored.append(difference)
        else:
            self.compared[aspect] += 1
            self.differences.append(difference)

    def compare(self, aspect: str, subject: str, project: str, production: str) -> None:
        if project == production:
            self.agree(aspect)
        else:
            self.differ(aspect, subject, project, production)

    def skip(self, aspect: str, subject: str, why: str) -> None:
        self.gaps.append(Gap(aspect, subject, why))
