"""What one load has found wrong or worth a warning, and how much work it has done."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from envclone.load.documents import MOST_CHARACTERS, MOST_MEGABYTES, MOST_MISTAKES, MOST_VALUES, too_many_mistakes
from envclone.load.layout import shown_path
from envclone.load.text import read_text
from envclone.model.errors import InputError, Location, Problem, in_file_order

LIMITS = {
    "values": MOST_VALUES,
    "characters": MOST_CHARACTERS,
    "files": 2_000,
    "documents": 2_000,
    "ports": 500_000,
    "services": 1_000,
}
MOST_NAMES = 8


class TooLargeError(Exception):
    """Ends the load at once."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = problems


class Findings:
    def __init__(self, root: Path, lent: Callable[[Path], Path] = Path) -> None:
        self.lent = lent
        """Where a file really is that git may not hold, for a project that is read from a commit."""
        self.problems: list[Problem] = []
        self.variables: dict[str, str] = {}
        """Those of the files that were read, and those that were filled in."""
        self._root = root
        self._unset: dict[str, Problem] = {}
        self._ignored: dict[tuple[str, str], list[tuple[Location, str]]] = {}
        self._spent: Counter[str] = Counter()

    def shown(self, path: Path) -> str:
        return shown_path(path, self._root)

    def read(self, path: Path, named_at: Location | None) -> str:
        """A file's text. One that cannot be opened is reported where it is named."""
        name = self.shown(path)
        self.spend("files", 1, Location(name))
        try:
            text = read_text(path, name, MOST_MEGABYTES)
        except InputError as error:
            problem = error.problems[0]
            if named_at is None or problem.line:
                raise
            raise InputError(Problem(problem.code, f"{name} {problem.message}", named_at)) from None
        self.spend("characters", len(text), Location(name))
        return text

    def spend(self, what: str, count: int, location: Location) -> None:
        self._spent[what] += count
        self.require_room(what, self._spent[what], location)

    def require_room(self, what: str, total: int, location: Location) -> None:
        if total > LIMITS[what]:
            message = f"the project expands to more than {LIMITS[what]:,} {what}"
            raise TooLargeError(Problem("too-large", message, location))

    def refuse(self, code: str, message: str, location: Location | None) -> None:
        if len(self.problems) >= MOST_MISTAKES:
            raise TooLargeError(*self.problems, too_many_mistakes(location))
        self.problems.append(Problem(code, message, location))

    def unset(self, variable: str, location: Location, effect: str = "it is read as empty") -> None:
        message = f"the variable {variable} is not set, so {effect}"
        self._unset.setdefault(variable, Problem("unset-variable", message, location))

    def ignore(self, key: str, reason: str, service: str, location: Location) -> None:
        self._ignored.setdefault((key, reason), []).append((location, service))

    def warnings(self) -> tuple[Problem, ...]:
        found = list(self._unset.values())
        for (key, reason), uses in self._ignored.items():
            names = list(dict.fromkeys(service for _, service in uses))
            listed = ", ".join(names[:MOST_NAMES])
            if len(names) > MOST_NAMES:
                listed += f" and {len(names) - MOST_NAMES} more"
            found.append(Problem("compose-ignored", f"{key} is left out of {listed}: {reason}", min(uses)[0]))
        return in_file_order(found)
