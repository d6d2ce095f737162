"""The findings that are shown with a trial."""

import time
from dataclasses import replace

from envclone.ledger.journal import Journal
from envclone.model.errors import CloneError
from envclone.trials.knowledge.finding import Finding, concerning
from envclone.trials.knowledge.folding import read_findings
from envclone.trials.result import Mention, TrialResult, to_record


def with_findings(result: TrialResult, journal: Journal, started: float) -> TrialResult:
    """Of a trial that is in the journal already, whose verdict must not be lost if the findings cannot be read."""
    try:
        with journal.entries() as entries:
            findings = concerning(read_findings(entries, time.time()), result)
        if findings:
            result = replace(result, findings=tuple(_mention(finding, result) for finding in findings))
            journal.write(to_record(result), started)
    except CloneError as error:
        return replace(result, warnings=(*result.warnings, f"the findings are not known: {error}"))
    return result


def _mention(finding: Finding, result: TrialResult) -> Mention:
    event = next((event.event for event in finding.history if event.trial == result.id), None)
    return Mention(
        finding.id,
        finding.experiment,
        finding.status,
        finding.owner,
        finding.change,
        finding.is_overdue,
        event,
        finding.remark if event else None,
    )
