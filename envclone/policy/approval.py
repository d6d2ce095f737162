"""Whether an attempt needs a code, and which of the codes that were given, if any, approves an attempt."""

from collections.abc import Collection, Sequence

from envclone.graph.colours import joint_colour
from envclone.ledger.approvals import Approval
from envclone.model.errors import Problem
from envclone.policy.attempt import Attempt


def needs_code(attempt: Attempt, named: Collection[str]) -> bool:
    """A higher `severity`, or a worse fault beside it, does not excuse a colour that is named."""
    own = (joint_colour(attempt.faults, attempt.constellation), *(fault.colour for fault in attempt.faults))
    return any(colour in named for colour in (attempt.severity, *own))


def approval_among(
    given: Sequence[Approval | None], attempt: Attempt, subject: str, remedy: str, now: float
) -> Approval | Problem:
    """None stands for a code that the ledger does not have."""
    fitting = [approval for approval in given if approval and approval.subject == subject]
    if valid := next((approval for approval in fitting if approval.expires > now), None):
        return valid
    if not given:
        why = "policy.approve wants a code for that"
    elif fitting:
        why = "its code has expired"
    elif all(given):
        why = "the code was given for something else, or for this before it was changed"
    else:
        why = "the code is wrong, or has been used"
    return Problem("not-approved", f"{attempt.name} is {attempt.severity}, and {why}; {remedy}")
