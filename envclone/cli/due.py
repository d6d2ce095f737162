"""`--due`, of `journal` and of `trial`."""

import time
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.cli.common import print_json, print_lines

if TYPE_CHECKING:
    from envclone.api.due import Due

NOTHING_DUE = "Nothing is due."


def print_due(root: Path, file: str | None, as_json: bool) -> None:
    from envclone.api.due import due_experiments
    from envclone.api.reading import find_experiment, sound_project
    from envclone.load.layout import experiment_files
    from envclone.report.tables import coloured, table

    paths = [find_experiment(root, file, (Path.cwd(), root))] if file else experiment_files(root)
    found = due_experiments(root, sound_project(root, paths)[1], time.time())
    if as_json:
        print_json({"due": [_as_json(due) for due in found]})
        return
    rows = [(due.plan.experiment.origin.file, coloured(due.plan.severity or "-"), _why(due)) for due in found]
    print_lines(table([("EXPERIMENT", "SEVERITY", "WHY"), *rows]) if rows else [NOTHING_DUE])


def _as_json(due: "Due") -> dict[str, object]:
    return {
        "experiment": due.plan.experiment.origin.file,
        "severity": due.plan.severity,
        "reason": due.reason,
        "last": due.last.started if due.last else None,
    }


def _why(due: "Due") -> str:
    from envclone.model.colours import GREEN
    from envclone.policy.cadence import DAYS_BETWEEN

    if due.last is None:
        return "it has never had a verdict"
    day = f"{datetime.fromisoformat(due.last.started).astimezone():%Y-%m-%d}"
    if due.reason == "changed":
        return f"it has changed since its trial of {day}"
    return f"it is due every {DAYS_BETWEEN[due.plan.severity or GREEN]} days, and was last tried on {day}"
