"""Passing the gates without making a clone, and typing at a real terminal."""

import os
import pty
import re
import select
import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from envclone import PolicyError
from envclone.api.consent import Consent
from envclone.api.history import journal_of
from envclone.api.reading import sound_project
from envclone.api.safeguards.passage import Passage
from envclone.api.safeguards.subjects import trial_subject
from envclone.graph.colours import faulted
from envclone.trials.knowledge.terms import fingerprint
from envclone.trials.result import TrialResult, to_record

WORKLOAD = {"target": "web.api", "rate": "100/s", "count": 5}
GREEN = {"kind": "throttle", "target": "workload -> web", "rate": "1/s"}
YELLOW = {"kind": "latency", "target": "workload -> web", "delay": "1ms"}
RED = {"kind": "kill", "target": "db"}
CODE = re.compile(r"\b[0-9A-Z]{4}-[0-9A-Z]{4}-[0-9A-Z]{4}\b")


def set_policy(project, **policy):
    project.write("envclone.yaml", {"policy": policy})


def experiment(project, *faults, name="it", **keys):
    return project.experiment(name, **{"workload": WORKLOAD, "faults": list(faults), **keys})


def planned(project, *faults, **keys):
    return sound_project(project.root, [project.root / experiment(project, *faults, **keys)])[1][0]


def clear(plan, code=None, answers=None):
    definition = plan.constellation.definition
    passage = Passage(trial_subject(plan), definition.settings, definition.project)
    passage.clear(Consent.of(code, answers), lambda *progress: None)
    return passage


def refusal(plan, **consent):
    with pytest.raises(PolicyError) as raised:
        clear(plan, **consent)
    return str(raised.value)


def remember(plan, verdict="held", days_ago=0, fork_of=None):
    """Put a trial of it in the journal."""
    started = time.time() - days_ago * 86400
    when = datetime.fromtimestamp(started, UTC).isoformat()
    result = TrialResult(os.urandom(5).hex(), plan.experiment.origin.file, "", verdict, "", 1, False, when, "")
    result = replace(
        result,
        severity=plan.severity,
        fault_colour=plan.fault_colour,
        faulted=tuple(faulted(plan.faults)),
        services={name: {} for name in plan.constellation.contracts},
        fingerprint=fingerprint(plan),
        fork_of=fork_of,
    )
    journal_of(plan.constellation.definition.project).write(to_record(result), started)


def at_terminal(project, *arguments, types=(), code=0):
    """What the terminal showed. Each of `types` is typed once a question for it has been asked."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with (
        project.start(*arguments, env=os.environ | {"TERM": "xterm"}, **streams) as process,
        os.fdopen(ours, "r+b", 0) as tty,
    ):
        os.close(theirs)
        shown, typed = b"", 0
        try:
            while select.select([tty], [], [], 120)[0] and (chunk := tty.read(4096)):
                shown += chunk
                if typed < min(len(types), shown.count(b"[yes/no] ")):
                    tty.write(types[typed].encode())
                    typed += 1
            process.kill()
        except OSError:  # How Linux says that the other end has closed.
            pass
    assert process.returncode == code, shown.decode()
    return shown.decode()
