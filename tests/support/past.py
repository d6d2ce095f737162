"""A journal with a history, written as trials write it but without running any."""

import os
import time
from dataclasses import replace

from envclone.api.history import journal_of
from envclone.api.reading import sound_project
from envclone.trials.knowledge.finding import as_iso
from envclone.trials.knowledge.stamp import stamp
from envclone.trials.result import TrialResult, to_record

FILE = "experiments/it.yaml"


def plan_of(root, file=FILE):
    return sound_project(root, [root / file])[1][0]


class Past:
    def __init__(self, root):
        self.root = root

    def trial(self, verdict, file=FILE, *, runner=None, at=None, **fields):
        at, seed = at or time.time(), int.from_bytes(os.urandom(4))
        stamped = stamp(plan_of(self.root, file)) if (self.root / file).exists() else {"fingerprint": "0" * 64}
        result = TrialResult(os.urandom(5).hex(), file, "It copes.", verdict, "why", seed, False, as_iso(at), "again")
        result = replace(result, **{"runtime": "process", "services": {"web": {}}, **stamped, **fields})
        journal_of(self.root).write(to_record(result), at, runner)
        return result
