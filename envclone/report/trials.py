"""Trials' results, for a terminal."""

import shlex
from collections.abc import Iterator

from envclone.model.expectation import REQUEST_MEASURES
from envclone.report.clones import version_lines
from envclone.report.findings import mention_rows
from envclone.report.inert import printable
from envclone.report.tables import coloured, counted, table
from envclone.trials.ai_verdicts.wording import observed_words
from envclone.trials.measures import show_value
from envclone.trials.result import TrialResult

SHOWN_VIOLATIONS = 10


def trial_lines(result: TrialResult) -> Iterator[str]:
    yield f"{coloured(result.verdict.upper())}  {result.experiment}"
    yield f"  {result.hypothesis.strip()}"
    yield ""
    is_explained_below = any(expectation.verdict == result.verdict for expectation in result.expectations)
    if not is_explained_below or result.reason.startswith("aborted"):
        yield "  " + result.reason.replace("\n", "\n  ")
        yield ""
    # Expectations that were met in an invalid trial prove nothing, and showing them as held would suggest otherwise.
    if result.expectations and result.verdict != "invalid":
        yield from table([(coloured(e.verdict), e.expectation, e.reason) for e in result.expectations], "  ")
        yield ""
    rows = [
        ("fault", f"{f.kind} on {f.target}" + ("" if f.fired is None else f", fired {counted(f.fired, 'time')}"))
        for f in result.faults
    ]
    if result.severity:
        approval = f", approved by {result.approver}" if result.approver else ""
        rows.append(("severity", coloured(result.severity) + approval))
    if result.measures.get("requests"):
        shown = [name for name in (*REQUEST_MEASURES, "recovery") if result.measures.get(name) is not None]
        shown.remove("errors")
        rows.append(("measured", ", ".join(f"{name} {show_value(name, result.measures[name])}" for name in shown)))
    if result.verdict != "invalid":
        rows += [("observed", printable(line)) for line in observed_words(result)]
    rows += [("failed", f"{count} x {reason}") for reason, count in result.failures.items()]
    rows += _traffic_rows(result)
    rows += [
        ("stand-in", printable(f"{each.name}: {each.what}{'; a fault hit it' * each.faulted}"))
        for each in result.stand_ins
    ]
    rows += [("version", line) for line in version_lines(result.services)]
    if result.fork_of:
        rows.append(("fork", f"of {printable(result.fork_of)}, so it counts for no finding, rung or graduation"))
    rows += [(coloured("warning"), warning) for warning in result.warnings]
    if result.verdict == "refuted":
        words = shlex.split(result.rerun)
        rows.append(("report", shlex.join([*words[: 3 if "-C" in words[1:2] else 1], "report", result.id])))
    rows += mention_rows(result)
    yield from table([*rows, ("again", result.rerun)], "  ")


def _traffic_rows(result: TrialResult) -> Iterator[tuple[str, str]]:
    heading = None
    shown = sorted(result.violations[:SHOWN_VIOLATIONS])
    for each in shown:
        before, heading = heading, f"{each.consumer} -> {each.producer}.{each.product}, {each.operation}, {each.part}"
        if heading != before:
            yield "violation", heading
        yield "", f"  {each.count} x {each.problem}"
    if hidden := len(result.violations) - len(shown):
        yield "", f"and {hidden} more; `envclone journal --json` has them"
    for edge in result.undeclared_edges:
        product, calls = f"{edge.producer}.{edge.product}", counted(edge.calls, "call")
        yield "undeclared", f"{edge.consumer} -> {product}, {calls}; add `{product}: {{}}` to what it `consumes`"
