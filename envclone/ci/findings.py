"""The project's findings, once a run's trials are in the journal."""

from envclone.api.history import past_trials, project_findings
from envclone.ci.outcome import NeglectedFindingError, Outcome
from envclone.model.errors import CloneError, Location, Problem
from envclone.trials.knowledge.finding import Finding


def review_findings(outcome: Outcome, *, enforce: bool) -> None:
    tried = {case.result.id for case in outcome.cases if case.result}
    try:
        findings = project_findings(outcome.root)
        has_history = len(past_trials(outcome.root, last=len(tried) + 1)) > len(tried)
    except CloneError as error:
        if enforce:
            raise
        outcome.warnings.append(Problem("unknown-findings", f"the findings are not known: {error}"))
        return
    outcome.findings = [each for each in findings if each.status != "fixed" or _was_closed_by(each, tried)]
    if enforce and (neglected := [_problem(each) for each in findings if each.is_neglected]):
        outcome.errors.append(NeglectedFindingError(*neglected))
    if enforce and not has_history:
        message = (
            "the journal has no earlier trial, so no earlier finding is known; `envclone journal import` adds them"
        )
        outcome.warnings.append(Problem("empty-journal", message))


def _was_closed_by(finding: Finding, trials: set[str]) -> bool:
    return any(event.trial in trials for event in finding.history)


def _problem(finding: Finding) -> Problem:
    owner = f"is with {finding.owner}" if finding.owner else "has no owner"
    state = f"is overdue, and {owner}" if finding.is_overdue else owner
    message = f"the finding {finding.id} {state}; fix it, or use `envclone findings assign` or `accept`"
    return Problem(NeglectedFindingError.code, message, Location(finding.experiment))
