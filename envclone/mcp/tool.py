"""What a tool is, and the parts that their arguments and results share."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from inspect import getdoc
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_type_hints

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from envclone.mcp.call import Call
from envclone.mcp.connection import Connection
from envclone.model.errors import Problem
from envclone.model.fields import as_text
from envclone.model.runtimes import RUNTIMES

MOST_ROWS = 20
LONGEST_TEXT, LONGEST_ARGUMENT = 2000, 4096


def _as_word(text: str) -> str:
    if len(text) > LONGEST_ARGUMENT:
        raise ValueError(f"it is longer than the limit of {LONGEST_ARGUMENT} characters")
    return as_text(text)


Word = Annotated[str, AfterValidator(_as_word)]
OwnClone = Annotated[Word, Field(description="The name of one of your clones.")]
Fork = Annotated[
    Word | None,
    Field(description="Start from a copy of this clone's state: yours, or the user's. It is paused for a moment."),
]
Seed = Annotated[int | None, Field(ge=0, lt=2**53, strict=True, description="Makes the random choices as before.")]
Code = Annotated[Word | None, Field(description="A one-time code that a person gave you, if one was asked for.")]
if TYPE_CHECKING:
    RuntimeName = str
else:
    RuntimeName = Literal[RUNTIMES]
Runtime = Annotated[RuntimeName | None, Field(description="Default: the project's.")]
Versions = Annotated[
    list[Word], Field(alias="with", description="Services to take from other commits, each as SERVICE@REF.")
]
LeftOut = Annotated[Mapping[str, int], Field(description="How many more entries each of these keys had.")]


class Result(BaseModel):
    """A field that has its default is left out. One that `--json` prints too has the same meaning and shape."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class ProblemSummary(Result):
    code: str
    message: str
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Tool:
    run: Callable[[Connection, Any, Call], Result]
    """Its name, docstring and annotations are the tool's."""
    effect: Literal["reads", "adds", "destroys"]
    appendix: Callable[[], str] = str

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def description(self) -> str:
        paragraphs = (" ".join(paragraph.split()) for paragraph in (getdoc(self.run) or "").split("\n\n"))
        return "\n\n".join(filter(None, (*paragraphs, self.appendix())))

    @property
    def arguments(self) -> type[BaseModel]:
        model: type[BaseModel] = get_type_hints(self.run)["given"]
        return model

    @property
    def result(self) -> type[Result]:
        model: type[Result] = get_type_hints(self.run)["return"]
        return model


def clipped(text: str, most: int = LONGEST_TEXT) -> str:
    return text if len(text) <= most else f"{text[:most]}... ({len(text) - most} more characters)"


def briefly(entries: Iterable[object], most: int = MOST_ROWS) -> list[str]:
    """As text, with a last line that counts what is left out."""
    rest = iter(entries)
    shown = [clipped(str(entry)) for entry in islice(rest, most)]
    return [*shown, *([f"and {more} more"] if (more := sum(1 for _ in rest)) else [])]


def first_problems(problems: Sequence[Problem]) -> list[ProblemSummary]:
    return [
        ProblemSummary(code=each.code, message=clipped(each.message), file=each.file, line=each.line)
        for each in problems[:MOST_ROWS]
    ]


def beyond(most: int = MOST_ROWS, **entries: Sized) -> dict[str, int]:
    """For `left_out`."""
    return {key: len(each) - most for key, each in entries.items() if len(each) > most}
