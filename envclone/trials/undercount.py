"""What `calls` and `amplification` can still prove when some requests passed the hub unread."""

from envclone.model.expectation import Expectation
from envclone.trials.result import ExpectationResult

UNREADABLE = "TLS, an upgrade to HTTP/2, or a message that is not well-formed"


def as_lower_bound(expectation: Expectation, result: ExpectationResult) -> ExpectationResult:
    """A verdict stands only if any greater count would give the same."""
    if not isinstance(result.observed, int | float):
        return result
    limit = float(expectation.limit)
    if result.observed > limit or (result.observed == limit and expectation.comparison in ("<", ">=")):
        return result
    reason = (
        f"{expectation.measure} misses the requests on connections that the hub could not read ({UNREADABLE}); "
        "to count connections, declare the port with `protocol: tcp`"
    )
    return ExpectationResult(result.expectation, "inconclusive", result.observed, reason)
