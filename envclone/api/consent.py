"""What the person who starts a trial or a fault brings to the policy's gates."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from envclone.model.errors import InputError
from envclone.model.safeguards import Question, parse_answer
from envclone.model.settings import Policy
from envclone.model.suggest import suggest


@dataclass(frozen=True)
class Consent:
    codes: tuple[str, ...] = field(default=(), repr=False)
    answers: Mapping[str, str] = field(default_factory=dict)
    """`yes` or `no`, by question."""
    ask: Callable[[str], str | None] | None = None
    """Puts a question to the person at the terminal."""
    via: Literal["command", "python", "ci", "commit", "mcp"] = "command"
    """Each takes codes and answers in its own way, or not at all, and a refusal says which."""

    @classmethod
    def of(cls, code: str | None, answers: Mapping[str, str | bool] | None) -> "Consent":
        if not isinstance(answers, Mapping | None):
            raise InputError('answers: write a mapping, as in {"Is anyone deploying?": "no"}')
        try:
            parsed = {" ".join(str(asked).split()): parse_answer(each) for asked, each in (answers or {}).items()}
        except ValueError as error:
            raise InputError(f"answer: {error}") from None
        return cls((str(code),) if code else (), parsed, via="python")

    def check_against(self, policy: Policy) -> None:
        questions = [step.ask for step in policy.preflight if isinstance(step, Question)]
        for asked in self.answers.keys() - questions:
            raise InputError(f"policy.preflight does not ask {asked!r}; {suggest(asked, questions)}")

    def how_to_approve(self, approve_command: str) -> str:
        get = f"get one at a terminal with `{approve_command}`"
        by_hand = f"{get}, and pass it to `envclone trial` as --code"
        return {
            "command": f"{get}, and pass it as --code",
            "python": f"{get}, and pass it as code=",
            "mcp": f"only a person can {get}; ask them for it, and pass it as `code`",
            "commit": f"a commit directive takes no code, so {by_hand}",
            "ci": f"`ci` takes no code, so {by_hand}. In a subfolder of experiments/, `ci` does not run it unasked",
        }[self.via]

    def how_to_answer(self, question: Question) -> str:
        option = f"if it is true pass --answer {shlex.quote(f'{question.ask}={question.want}')}"
        return {
            "command": f"answer at a terminal, or {option}",
            "python": f"if it is true pass answers={ {question.ask: question.want}!r}",
            "commit": "a commit directive cannot, so run the experiment with `envclone trial`",
            "ci": f"`ci` never asks, so {option}",
            "mcp": f"no tool answers, so the person who starts `envclone mcp` must, and {option}",
        }[self.via]


NO_CONSENT = Consent(via="commit")
