"""What a gateway has to say: everything in its log, and its troubles also where a trial finds them."""

import json
import time
from collections import Counter

from envclone.clones.external.folder import GatewayFolder
from envclone.clones.external.scrubbing import Scrubber

MOST_TROUBLES = 10
LONGEST_LINE = 1000


class Log:
    def __init__(self, name: str, folder: GatewayFolder, scrubber: Scrubber) -> None:
        self._name, self._scrubber = name, scrubber
        self._file = folder.troubles.open("ab", buffering=0)
        self._told: set[str] = set()
        self._counts: Counter[bool] = Counter()

    def say(self, text: str) -> str:
        """Returns it as it may be shown."""
        text = "".join(c if c.isprintable() else "?" for c in self._scrubber.text(text)[:LONGEST_LINE])
        print(time.strftime("%H:%M:%S"), text, flush=True)
        return text

    def trouble(self, text: str, *, spoils_trial: bool) -> str:
        """`text` continues a sentence that starts with the third party's name."""
        message = self.say(f"{self._name} {text}")
        if message not in self._told and self._counts[spoils_trial] < MOST_TROUBLES:
            self._file.write(json.dumps([message, spoils_trial]).encode() + b"\n")
            self._told.add(message)
            self._counts[spoils_trial] += 1
        return message
