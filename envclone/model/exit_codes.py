"""What each exit code means, and which of several is the one to give."""

from collections.abc import Iterable

MEANINGS = {
    0: "fine, or held",
    1: "refuted, or incompatible; a difference from `drift`, a failure from `explore` or `audit`",
    2: "bad input",
    3: "no verdict: invalid, inconclusive or unknown; with `--require-proof`, an edge that is unknown or unchecked",
    4: "refused by policy, or by `halt --hold`",
    5: "the clone could not be made or removed; for `doctor`, a check failed",
    70: "a bug in envclone",
    125: "`run` or `exec` itself failed",
    126: "the command of `run` or `exec` cannot be run",
    127: "the command of `run` or `exec` was not found",
    130: "interrupted, by Ctrl-C, SIGTERM or SIGHUP",
    141: "standard output was closed",
}
EXIT_CODES = {
    "held": 0,
    "refuted": 1,
    "inconclusive": 3,
    "invalid": 3,
    "compatible": 0,
    "incompatible": 1,
    "unknown": 3,
}
"""By the verdict of a trial or of a proof."""
WORST_FIRST = (130, 70, 2, 5, 4, 1, 3, 0)


def worst_exit_code(codes: Iterable[int]) -> int:
    return min(codes, key=WORST_FIRST.index, default=0)
