"""The commands and questions of `policy.preflight`."""

from collections.abc import Iterator
from pathlib import Path

from envclone.api.consent import Consent
from envclone.api.safeguards.commands import command_failure
from envclone.clones.making import Progress
from envclone.model.errors import Location, Problem
from envclone.model.safeguards import Question
from envclone.model.settings import Settings


def unanswerable(settings: Settings, consent: Consent) -> Iterator[Problem]:
    """The questions that refuse before anyone is asked, or any command is run."""
    for index, step in enumerate(settings.policy.preflight):
        if isinstance(step, Question) and (step.ask in consent.answers or consent.ask is None):
            location = settings.origin.at("policy", "preflight", index)
            yield from _judged(step, consent.answers.get(step.ask), consent, location)


def failed_steps(settings: Settings, project: Path, consent: Consent, progress: Progress) -> Iterator[Problem]:
    """In the order written. It runs each step only when the next problem is asked for."""
    for index, step in enumerate(settings.policy.preflight):
        location = settings.origin.at("policy", "preflight", index)
        if isinstance(step, Question):
            answer = consent.answers.get(step.ask) or (consent.ask(step.ask) if consent.ask else None)
            yield from _judged(step, answer, consent, location)
            continue
        progress("preflight", "running", False)
        if failure := command_failure(step.command, project, step.timeout):
            yield Problem("preflight", f"this preflight command must exit 0 first, and it {failure}", location)
    if settings.policy.preflight:
        progress("preflight", "passed", True)


def _judged(question: Question, answer: str | None, consent: Consent, location: Location) -> Iterator[Problem]:
    if answer is None:
        yield Problem("preflight", f"nobody has answered {question.ask!r}; {consent.how_to_answer(question)}", location)
    elif answer != question.want:
        message = f"the answer to {question.ask!r} is {answer}; try again when it is {question.want}"
        yield Problem("preflight", message, location)
