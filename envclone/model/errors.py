"""What can go wrong, and the exit code of each."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Location:
    """A place in a user's file. Line 0 stands for the file as a whole."""

    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong, or worth a warning."""

    code: str
    message: str
    location: Location | None = None
    """Private. Users have `file` and `line`."""

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message

    @property
    def file(self) -> str | None:
        return self.location.file if self.location else None

    @property
    def line(self) -> int | None:
        return (self.location.line or None) if self.location else None

    def to_json(self) -> dict[str, object]:
        return {"code": self.code, "message": self.message, "file": self.file, "line": self.line}


def in_file_order(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    return tuple(sorted(dict.fromkeys(problems), key=lambda problem: problem.location or Location("")))


class EnvcloneError(Exception):
    """The base of every error that envclone raises on purpose."""

    code = "bug"
    exit_code = 70

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = in_file_order(Problem(self.code, p) if isinstance(p, str) else p for p in problems)
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class IncompatibleError(EnvcloneError):
    """A producer and a consumer disagree, so nothing was started."""

    code = "incompatible"
    exit_code = 1


class InputError(EnvcloneError):
    """A file or an argument is wrong."""

    code = "bad-input"
    exit_code = 2


class PolicyError(EnvcloneError):
    """The project's policy forbids this."""

    code = "refused"
    exit_code = 4


class CloneError(EnvcloneError):
    """The clone could not be made, reached or removed."""

    code = "clone-failed"
    exit_code = 5
