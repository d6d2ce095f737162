"""Following pairs of message types through their fields. Types meet by field number, whatever their names."""

from collections import deque
from collections.abc import Iterable

from envclone.compat.limits import Budget, Undecided
from envclone.compat.protobuf.findings import Caution, Doubt, Flow, Harm, Meeting, Report
from envclone.compat.protobuf.message_rules import MessagePair
from envclone.compat.protobuf.witness import WitnessMaker


def follow(flow: Flow, meetings: Iterable[Meeting], report: Report, budget: Budget) -> None:
    """Breadth first, so that a witness is as shallow as it can be. Each pair is looked at once, so recursion ends."""
    waiting, seen = deque(meetings), set()
    try:
        while waiting and not report.is_full:
            meeting = waiting.popleft()
            if (names := (meeting.sent.full_name, meeting.read.full_name)) in seen:
                continue
            seen.add(names)
            pair = MessagePair(flow, meeting)
            budget.spend(1 + len(pair.sent) + len(pair.read))
            for finding in pair.findings():
                if isinstance(finding, Caution):
                    report.warnings.append(finding.reason)
                elif isinstance(finding, Doubt):
                    report.doubts.append(finding.reason)
                elif not report.is_full:
                    _confirm(flow, meeting, finding, report, budget)
            waiting += pair.inner
    except Undecided as undecided:
        report.doubts.append(str(undecided))


def _confirm(flow: Flow, meeting: Meeting, harm: Harm, report: Report, budget: Budget) -> None:
    reason = f"{meeting.call} {flow.purpose}, {harm.reason}" if meeting.call else harm.reason
    if witness := WitnessMaker(flow, meeting, harm, budget).make():
        report.witnesses.setdefault(reason, witness)
    else:
        report.doubts.append(f"{reason}; no valid message was found that shows it")
