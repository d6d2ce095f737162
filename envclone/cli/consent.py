"""Codes and answers from the command line, and questions at a terminal."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from envclone.cli.options import Command

if TYPE_CHECKING:
    from envclone.api.consent import Consent


answer_option = click.option(
    "--answer",
    "answers",
    metavar="QUESTION=ANSWER",
    multiple=True,
    help="Answer a question of policy.preflight with yes or no.",
)


def consent_options(command: Command) -> Command:
    code_option = click.option(
        "--code", "codes", metavar="CODE", multiple=True, help="A one-time code from `envclone approve`."
    )
    return code_option(answer_option(command))


def consent_of(codes: tuple[str, ...], answers: tuple[str, ...], *, asks: bool = True) -> "Consent":
    from envclone.api.consent import Consent
    from envclone.model.errors import InputError

    given: dict[str, str] = {}
    for written in answers:
        question, _, answer = written.rpartition("=")
        if not question:
            raise InputError(f"--answer {written!r}: write QUESTION=ANSWER, as in 'Is anyone deploying?=no'")
        if given.setdefault(question, answer) != answer:
            raise InputError(f"--answer gives two answers to {question!r}")
    parsed = Consent.of(None, given).answers
    return Consent(codes, parsed, ask if at_terminal() else None) if asks else Consent(answers=parsed, via="ci")


def at_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def ask(question: str) -> str | None:
    """`yes` or `no`. There is no default, and None is the end of input."""
    from envclone.model.safeguards import parse_answer
    from envclone.report.inert import printable
    from envclone.report.progress import progress_hidden

    with progress_hidden():
        while True:
            click.echo(f"{printable(question)} [yes/no] ", nl=False, err=True)
            if not (line := sys.stdin.buffer.readline()):
                click.echo(err=True)
                return None
            with suppress(ValueError):
                return parse_answer(line.decode())
