"""Finding the canaries that mutations planted."""

import re

from envclone.trials.observing.measured import NotMeasurableError
from envclone.trials.observing.readings import Readings

HEAD = len("canary")


class Canaries:
    def __init__(self, seen: Readings) -> None:
        seen.require_faulted_edges()
        self._all = {canary for each in seen.run.crossings for touch in each.touches for canary in touch.canaries}
        if not self._all:
            raise NotMeasurableError(
                "no canary was planted: no `mutate` with `canary`, or with ${canary} in its value, changed a message"
            )
        # One pass over a text, however many canaries there are.
        self._start = re.compile("|".join(map(re.escape, {canary[:HEAD] for canary in self._all})))
        self._lengths = {len(canary) for canary in self._all}

    def in_text(self, text: str) -> set[str]:
        starts = (found.start() for found in self._start.finditer(text))
        return self._all.intersection(text[start : start + length] for start in starts for length in self._lengths)
