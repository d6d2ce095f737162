"""Which cluster to use. It is always a context that was named, and never the current one."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path

from envclone.model.errors import CloneError, Problem
from envclone.model.extras import missing_extra

LOGIN_VARIABLE = "ENVCLONE_LOGIN_ENVIRONMENT"
"""A keeper has none of its caller's variables. This one holds them all, for the login program of a kubeconfig."""
lent: dict[str, str] = {}


def take_lent() -> None:
    """Out of the environment, where every child would get it."""
    lent.update(json.loads(os.environ.pop(LOGIN_VARIABLE, "{}")))


@dataclass(frozen=True)
class Locator:
    """The ledger keeps it, so it holds paths and never a secret."""

    context: str
    files: str
    """As in KUBECONFIG."""

    @classmethod
    def of(cls, context: str, environment: Mapping[str, str]) -> "Locator":
        if not has_client():
            raise CloneError(Problem("missing-extra", missing_extra("kubernetes")))
        files = filter(None, (environment.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep))
        return cls(context, os.pathsep.join(str(Path(file).expanduser().absolute()) for file in files))

    def to_text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_text(cls, text: str) -> "Locator":
        return cls(**json.loads(text))


def has_client() -> bool:
    return find_spec("kubernetes") is not None
