"""The page itself: one file that runs nothing and fetches nothing."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files

import jinja2
from markupsafe import Markup

from envclone.ledger.details import Details
from envclone.model.units import show_duration
from envclone.report.clones import version_lines
from envclone.report.html.course import course_of, show_moment
from envclone.report.html.graph import graph_of
from envclone.report.html.plots import plots_of
from envclone.report.inert import printable
from envclone.report.tables import counted
from envclone.trials.ai_verdicts.wording import remarks, value_words
from envclone.trials.knowledge.annotations import Note
from envclone.trials.knowledge.finding import Finding
from envclone.trials.measures import show_value
from envclone.trials.result import TrialResult

UNFOLDED_LOGS = 2
QUOTED = re.compile(r"`([^`\n]+)`")


@dataclass(frozen=True)
class Story:
    """All that is known of one trial."""

    result: TrialResult
    details: Details | None = None
    unreadable: str = ""
    """Why its details could not be read, if it has some."""
    history: Sequence[TrialResult] = ()
    """Trials of the same experiment, newest first, itself among them."""
    findings: Sequence[Finding] = ()
    notes: Sequence[Note] = ()

    @property
    def versions(self) -> list[str]:
        return list(version_lines({name: each for name, each in self.result.services.items() if each.get("commit")}))

    @property
    def unfolded_logs(self) -> list[str]:
        """Those of the services that were faulted or at an end of a faulted edge, or else any."""
        details = self.details or Details()
        hit = {name for window in details.faults for name in window.services}
        hit |= {name for row in details.traffic if row.faults for name in (row.caller, row.callee)}
        labels = [log.service for log in details.logs if log.lines]
        return ([label for label in labels if hit & {label, label.rpartition("/")[0]}] or labels)[:UNFOLDED_LOGS]


def render_page(project: str, stories: Sequence[Story]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "duration": show_duration,
        "moment": show_moment,
        "when": _when,
        "counted": counted,
        "number": "{:,}".format,
        "quoted_parts": QUOTED.split,
    }
    environment.globals |= {
        "course_of": course_of,
        "graph_of": graph_of,
        "plots_of": plots_of,
        "remarks": remarks,
        "value_words": value_words,
        "show_moment": show_moment,
        "zip": zip,
        "show_value": show_value,
    }
    style = (files(__package__) / "templates" / "style.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    page = environment.get_template("page.html")
    return page.render(project=project, stories=stories, style=Markup(style), style_digest=digest)


def _visible(value: object) -> object:
    """Escaping is not enough: a character that reverses the text could make a line say something else."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _when(moment: str) -> str:
    """In UTC, since the page is read elsewhere."""
    try:
        return f"{datetime.fromisoformat(moment).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    except (ValueError, OverflowError):
        return moment
