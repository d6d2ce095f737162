"""The `approve` command."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from envclone.cli import completers
from envclone.cli.common import example, print_json, print_lines, project_root, running_clone
from envclone.cli.consent import ask, at_terminal
from envclone.cli.options import json_option

if TYPE_CHECKING:
    from envclone.api.safeguards.subjects import Subject
    from envclone.model.settings import Settings

LONGEST_TTL = 86400.0


@click.command(epilog=example("approve experiments/kill-db.yaml", "approve --fault mine kill db duration=30s"))
@click.argument("words", metavar="FILE", nargs=-1, required=True, shell_complete=completers.experiments)
@click.option("--fault", is_flag=True, help="In place of FILE, take the arguments of `fault add`.")
@click.option("--ttl", metavar="DURATION", default="15m", help="How long the code is valid, up to 24h. Default: 15m.")
@json_option
def approve(words: tuple[str, ...], fault: bool, ttl: str, as_json: bool) -> None:
    """Give a one-time code for an experiment that needs approval.

    It shows what will be broken and asks you to confirm, so it works only at a terminal.
    """
    from envclone.clones.making import current_user
    from envclone.ledger.approvals import Approvals
    from envclone.ledger.home import Home
    from envclone.model.colours import RED
    from envclone.model.errors import InputError, PolicyError, Problem
    from envclone.model.units import show_duration
    from envclone.policy.approval import needs_code

    seconds = _seconds(ttl)
    subject, settings, project = _live_fault(words) if fault else _experiment(words)
    attempt, digest = subject.attempt, subject.digest
    if not at_terminal():
        raise PolicyError(
            Problem("no-terminal", "only a person can approve; run this at a terminal, with no pipe into it")
        )
    # An agent needs one for red, whatever the policy says.
    if not needs_code(attempt, (*settings.policy.approve, RED)):
        named = ", ".join(settings.policy.approve) or "no colour"
        colour = f"is {attempt.severity}" if attempt.severity else "has no faults"
        raise InputError(f"{attempt.name} {colour}, and policy.approve names {named}, so it needs no code")
    print_lines(_shown(subject), err=True)
    if ask("Approve this?") != "yes":
        raise PolicyError(Problem("not-approved", "it was not approved"))
    now, approver = time.time(), current_user()
    code = Approvals(Home.of_user(), str(project)).issue(digest, approver, now, seconds)
    if as_json:
        expires = datetime.fromtimestamp(now + seconds, UTC).isoformat(timespec="seconds")
        print_json({"code": code, "severity": attempt.severity, "approver": approver, "expires": expires})
    else:
        command = "fault add" if fault else "trial"
        print_lines([f"For one `envclone {command}`, within {show_duration(seconds)}, as its --code:"], err=True)
        print_lines([code])


def _seconds(ttl: str) -> float:
    from envclone.model.errors import InputError
    from envclone.model.units import parse_positive_duration

    try:
        seconds = parse_positive_duration(ttl)
    except ValueError as error:
        raise InputError(f"ttl: {error}") from None
    if seconds > LONGEST_TTL:
        raise InputError(f"ttl: {ttl!r} is longer than the limit of 24h")
    return seconds


def _experiment(words: tuple[str, ...]) -> "tuple[Subject, Settings, Path]":
    from envclone.api.reading import find_experiment, sound_project
    from envclone.api.safeguards.subjects import trial_subject

    if len(words) > 1:
        raise click.UsageError("a code is for one FILE; for a live clone, use --fault", click.get_current_context())
    root = project_root()
    system, (plan,) = sound_project(root, [find_experiment(root, words[0], (Path.cwd(), root))])
    return trial_subject(plan), system.definition.settings, root


def _live_fault(words: tuple[str, ...]) -> "tuple[Subject, Settings, Path]":
    from envclone.api.gates import fault_passage, settings_over
    from envclone.api.live_faults import in_force, plan_from_words

    if len(words) < 3:
        raise click.UsageError("--fault takes CLONE KIND TARGET [KEY=VALUE...]", click.get_current_context())
    name, kind, target, *rest = words
    live = running_clone(name)
    constellation, plan = plan_from_words(live, kind, target, rest)
    passage = fault_passage(live, constellation, plan, in_force(live), settings_over(live, constellation))
    return passage.subject, passage.settings, passage.project


def _shown(subject: "Subject") -> Iterator[str]:
    from envclone.policy.notices import affected_services, fault_phrases
    from envclone.report.faults import setting_texts
    from envclone.report.inert import printable
    from envclone.report.tables import coloured, table

    attempt = subject.attempt
    rows = [("clone", attempt.clone)] if attempt.clone else [("hypothesis", (attempt.hypothesis or "").strip())]
    for fault, phrase in zip(attempt.faults, fault_phrases(attempt), strict=True):
        settings = (f"{key}={text}" for key, text in setting_texts(fault, str).items() if key != "duration")
        rows.append(("fault", ", ".join((phrase, *settings))))
    for service in sorted(affected_services(attempt), key=lambda service: not service.faulted):
        owner = f", of {service.owner}" if service.owner else ""
        rows.append(("breaks" if service.faulted else "affects", service.name + owner))
    yield f"{coloured((attempt.severity or '').upper())}  {printable(attempt.name)}"
    # On one line each, so that a file's text cannot pose as a row.
    yield from table([(label, printable(" ".join(text.split()))) for label, text in rows], "  ")
