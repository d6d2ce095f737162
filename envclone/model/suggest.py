"""The end of a message about a name that does not exist."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_CHOICES = 30


def suggest(given: str, choices: Iterable[str], *, whole: bool = False) -> str:
    """Return "did you mean ...? choose from: ...", with whichever parts apply. A fixed vocabulary is listed `whole`."""
    names = sorted(set(choices))
    if not names:
        return "there are none to choose from"
    listed = ", ".join(names if whole or len(names) <= MOST_CHOICES else [*names[:MOST_CHOICES], "..."])
    by_folded = {name.casefold(): name for name in names}
    close = get_close_matches(given.casefold()[:100], by_folded, n=1)
    return f"did you mean {by_folded[close[0]]!r}? Choose from: {listed}" if close else f"choose from: {listed}"
