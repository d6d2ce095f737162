"""The clones of one run: their names, and making sure that they are gone."""

import os
import re

from envclone.clones.registry import Registry
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, Problem

REMOVAL_ATTEMPTS = 3


class RunClones:
    def __init__(self) -> None:
        self._run, self._names = os.urandom(4).hex(), list[str]()

    def new_name(self, branch: str) -> str:
        """Unlike that of any other run, even one of the same commit."""
        label = re.sub(r"[^a-z0-9]+", "-", branch.lower())[:30].strip("-")
        self._names.append("-".join(filter(None, ("ci", label, self._run, str(len(self._names) + 1)))))
        return self._names[-1]

    def remove_all(self) -> None:
        """A keeper would see to it in time, but a runner vanishes with its job. Raises CloneError if any is left."""
        registry, problems = Registry(Home.of_user()), list[Problem]()
        for _ in range(REMOVAL_ATTEMPTS if self._names else 0):
            _, problems = registry.remove_each([record for record in registry.all(None) if record.name in self._names])
            if not problems:
                break
        if problems:
            raise CloneError(*problems)
