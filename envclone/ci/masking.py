"""Keeping a job's secrets out of what it shows. A runner masks its log, but not the files that a job writes."""

import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from envclone.clones.redaction import Redactor, named_secrets
from envclone.model.errors import EnvcloneError, Problem
from envclone.report.inert import inert
from envclone.report.progress import PlainProgress

Value = TypeVar("Value")
OWN_WORDS = ("verdict", "effect", "code", "status", "event")
"""Fields that decide the exit code, and never hold the user's text."""


class Masking:
    def __init__(self) -> None:
        self._redact = Redactor(named_secrets(os.environ))

    def __call__(self, value: Value) -> Value:
        """A copy with every text in it masked. This comes before any escaping, which would disguise a secret."""
        return cast(Value, self._masked(value))

    def _masked(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._redact(value)
        if isinstance(value, EnvcloneError):
            return type(value)(*self(value.problems))
        if is_dataclass(value) and not isinstance(value, type):
            names = (part.name for part in fields(value) if part.name not in OWN_WORDS)
            return replace(value, **{name: self(getattr(value, name)) for name in names})
        if isinstance(value, Mapping):
            return {self(key): self(part) for key, part in value.items()}
        return type(value)(map(self, value)) if type(value) in (list, tuple) else value


class JobLog:
    """Progress as plain lines that neither show a secret nor command the runner."""

    def __init__(self, mask: Masking) -> None:
        self._mask, self._lines = mask, PlainProgress()

    def progress(self, subject: str, text: str, done: bool) -> None:
        self._lines.progress(inert(self._mask(subject)), inert(self._mask(text)), done)

    def warn(self, warning: Problem) -> None:
        self._lines.warn(Problem(warning.code, inert(self._mask(str(warning)))))
