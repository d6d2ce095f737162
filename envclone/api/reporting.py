"""Choosing past trials, and writing their report."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from envclone.api.history import past_trials, project_findings, project_notes
from envclone.api.writing import write_whole
from envclone.ledger.details import read_details
from envclone.ledger.home import Home
from envclone.load.layout import shown_path
from envclone.model.errors import InputError, Problem
from envclone.model.suggest import suggest
from envclone.report.html.page import Story, render_page
from envclone.trials.knowledge.finding import Finding, concerning
from envclone.trials.result import TrialResult

MOST_TRIALS = 50
RECENT = 10
SHOWN_MATCHES = 5


def write_report(root: Path, names: Sequence[str], output: Path) -> list[TrialResult]:
    """Each name is an id, the start of one, or an experiment's file. With none, it is of the newest trial."""
    if len(names) > MOST_TRIALS:
        raise InputError(f"a report holds up to {MOST_TRIALS} trials, and {len(names)} were named")
    if not (trials := past_trials(root)):
        raise InputError(Problem("unknown-trial", "this project has no trials yet; `envclone trial` runs some"))
    found = [_select(root, name, trials) for name in names] or [trials[0]]
    if problems := [each for each in found if isinstance(each, Problem)]:
        raise InputError(*problems)
    chosen = list({each.id: each for each in found if isinstance(each, TrialResult)}.values())
    findings = project_findings(root)
    _write(output, render_page(root.name, [_story(root, result, trials, findings) for result in chosen]))
    return chosen


def _select(root: Path, name: str, trials: Sequence[TrialResult]) -> TrialResult | Problem:
    files = set(_spellings(root, name))
    if newest := next((trial for trial in trials if name == trial.id or trial.experiment in files), None):
        return newest
    matches = [trial for trial in trials if name and trial.id.startswith(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        ids = ", ".join(trial.id for trial in matches[:SHOWN_MATCHES]) + (", ..." if matches[SHOWN_MATCHES:] else "")
        return Problem("unknown-trial", f"{name!r} starts the ids of {len(matches)} trials: {ids}")
    choices = suggest(name, {*(trial.experiment for trial in trials), *(trial.id for trial in trials[:SHOWN_MATCHES])})
    return Problem("unknown-trial", f"no trial has the id or the experiment {name!r}; {choices}")


def _spellings(root: Path, name: str) -> Iterable[str]:
    """How the journal may spell that file, which need no longer exist."""
    for base in (Path.cwd(), root):
        try:
            yield shown_path((base / name).parent.resolve() / Path(name).name, root)
        except (OSError, ValueError, RuntimeError):
            return


def _story(root: Path, result: TrialResult, trials: Sequence[TrialResult], findings: Sequence[Finding]) -> Story:
    details, unreadable = None, ""
    try:
        details = read_details(Home.of_user(), result.id)
    except ValueError as error:
        unreadable = str(error)
    history = [trial for trial in trials if trial.experiment == result.experiment][:RECENT]
    history += [] if result in history else [result]
    return Story(result, details, unreadable, history, concerning(findings, result), project_notes(root, result.id))


def _is_replaceable(path: Path) -> bool:
    """An experiment's file is easily put after `--output` by mistake. An empty one may come from `mktemp`."""
    if path.suffix.lower() in (".html", ".htm"):
        return True
    with path.open("rb") as file:
        start = file.read(100).lstrip()
    return not start or start.startswith(b"<!doctype html>")


def _write(path: Path, page: str) -> None:
    try:
        if path.exists() and not path.is_file():
            raise InputError(Problem("unwritable-report", f"--output {str(path)!r} is not a file; name one"))
        if path.exists() and not _is_replaceable(path):
            message = f"--output {str(path)!r} exists and is not an HTML page, so it was left alone; name another file"
            raise InputError(Problem("unwritable-report", message))
        write_whole(path, page.encode())
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(Problem("unwritable-report", f"--output cannot write {str(path)!r}: {cause}")) from None
