"""The commands on commit messages: commit, hook."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from envclone.cli.common import example, print_error, print_json, print_lines, project_root, worst_error_json
from envclone.cli.options import json_option, runtime_option

if TYPE_CHECKING:
    from envclone.api.requests import Request
    from envclone.ledger.turns import Turn


@click.command(epilog=example("commit", "commit feature/cart --json"))
@click.argument("rev", metavar="[REV]", default="HEAD")
@runtime_option
@json_option
def commit(rev: str, runtime: str | None, as_json: bool) -> int:
    """Do what a commit's message asks for, with that commit's files.

    \b
    Each directive has a line of its own in the message:
      envclone: create [SERVICE...] [name=N] [ttl=T] [with=SERVICE@REF]
      envclone: trial FILE
      envclone: delete [name=N]
      odmd: create@BASE
      odmd: delete
    """
    from envclone.api.requests import read_request

    request = read_request(project_root(), rev)
    if request.directives:
        return _obey(request, request.join_queue(), runtime, as_json=as_json)
    if as_json:
        print_json({"commit": request.commit, "clones": [], "removed": [], "trials": []})
    else:
        print_lines([f"The message of {request.commit[:12]} has no directive."])
    return 0


def _obey(request: "Request", turn: "Turn", runtime: str | None, *, as_json: bool) -> int:
    from envclone.api.directives import obey
    from envclone.model.exit_codes import EXIT_CODES, worst_exit_code
    from envclone.report.clones import clone_json, clone_lines
    from envclone.report.progress import showing_progress
    from envclone.report.trials import trial_lines
    from envclone.trials.result import to_json

    with showing_progress() as observer:
        done = obey(request, turn, runtime, observer)
    errors = done.errors
    if as_json:
        report = {"commit": request.commit, "clones": list(map(clone_json, done.clones)), "removed": done.removed}
        print_json(report | {"trials": list(map(to_json, done.trials))} | worst_error_json(errors))
    else:
        lines = [f"removed {name}" for name in done.removed]
        lines += [line for record in done.clones for line in clone_lines(record)]
        lines += [line for result in done.trials for line in trial_lines(result)]
        print_lines(lines or ([] if errors else ["Nothing to remove."]))
    for error in errors:
        print_error(error)
    return worst_exit_code([*(EXIT_CODES[each.verdict] for each in done.trials), *(each.exit_code for each in errors)])


@click.group(epilog=example("hook install"))
def hook() -> None:
    """Have git run `envclone commit` after each commit."""


@hook.command(epilog=example("hook install"))
@json_option
def install(as_json: bool) -> None:
    """Add to git's post-commit hook, keeping what it already does."""
    from envclone.api.hooks import install_hook

    path, changed = install_hook(project_root())
    if as_json:
        print_json({"file": str(path), "changed": changed})
    else:
        news = f"{'Installed' if changed else 'Already installed'} in {path}."
        print_lines([news, "A commit whose message has the line `envclone: create` now gets a clone."])


@hook.command(epilog=example("hook uninstall"))
@json_option
def uninstall(as_json: bool) -> None:
    """Put the post-commit hook back as it was."""
    from envclone.api.hooks import uninstall_hook

    path, changed = uninstall_hook(project_root())
    if as_json:
        print_json({"file": str(path), "changed": changed})
    else:
        print_lines(["Uninstalled." if changed else "The hook was not installed."])


@hook.command(hidden=True)
def run() -> int:
    """What the hook calls. It reads the message and takes a place in the queue while git waits, and no more."""
    from envclone.api.requests import read_request
    from envclone.cli.background import detach

    request = read_request(Path.cwd(), "HEAD")
    if not request.directives:
        return 0
    log, turn = request.new_log(), request.join_queue()
    if not detach(log, keep=turn.descriptors):
        print_lines([f"envclone: working on {request.commit[:12]} in the background; the log is {log}"], err=True)
        return 0
    code = _obey(request, turn, None, as_json=False)
    print_lines([f"envclone: finished with exit code {code}"])
    return code
