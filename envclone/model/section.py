"""The base of every mapping in a user's file."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr, model_validator

from envclone.model.origin import Origin
from envclone.model.suggest import suggest


@dataclass(frozen=True)
class UnknownKey:
    """Stands in for the value of a key that a section does not have, and explains that only when it is reported."""

    key: str
    known: list[str]

    @property
    def message(self) -> str:
        return f"unknown key {self.key[:80]!r}; {suggest(self.key, self.known)}"


class InvalidKeyError(ValueError):
    """Raised by a section's own validator, to blame one of its keys."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    @cache
    def key_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        return data

    @model_validator(mode="before")
    @classmethod
    def _prepare(cls, data: Any) -> Any:
        data = cls.expand_shorthand({} if data is None else data)
        if not isinstance(data, dict):
            return data
        known = cls.key_names()
        # A key with nothing after it, as when its lines are commented out, is the same as no key.
        return {
            key: value if key in known else UnknownKey(str(key), known)
            for key, value in data.items()
            if value is not None or key not in known
        }


class FileSection(Section):
    """The top of a file, which knows where its values were written."""

    _origin: Origin = PrivateAttr(default=Origin(""))

    @property
    def origin(self) -> Origin:
        return self._origin

    def written_at(self, origin: Origin) -> Self:
        self._origin = origin
        return self
