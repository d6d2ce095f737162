"""Whether a clone that can reach outside itself may be made."""

from collections.abc import Iterator

from envclone.model.errors import Problem
from envclone.model.settings import Settings


def unsealed_refusals(settings: Settings, runtime: str, *, sealed: bool) -> Iterator[Problem]:
    if settings.policy.sealed and not sealed:
        message = f"policy.sealed asks for a sealed clone, and the {runtime} runtime cannot make one"
        yield Problem("unsealed", message, settings.origin.at("policy", "sealed"))
