"""A cluster that is chosen outside envclone.yaml. It holds for whatever is read: working tree, commit or candidate."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # A flag is read before the keeper has its head start.
    from envclone.model.kubernetes import KubernetesSettings
    from envclone.model.settings import Settings

_flag: str | None = None
_fixed: "KubernetesSettings | None" = None
_inherited: ContextVar[str | None] = ContextVar("inherited", default=None)


def choose_context(name: str | None) -> None:
    """--context, for the rest of this process."""
    global _flag
    _flag = name


def chosen_context() -> str | None:
    return _flag


def fix_cluster(settings: "KubernetesSettings") -> None:
    """For a process whose caller may edit the files, and must not turn it to another cluster."""
    global _fixed
    _fixed = settings


@contextmanager
def beside(context: str | None) -> Iterator[None]:
    """A fork is made where its original is, unless --context says otherwise."""
    token = _inherited.set(context)
    try:
        yield
    finally:
        _inherited.reset(token)


def on_chosen_cluster(settings: "Settings") -> "Settings":
    cluster = _fixed or settings.kubernetes
    if context := _flag or _inherited.get():
        cluster = cluster.model_copy(update={"context": context})
    return settings if cluster is settings.kubernetes else settings.model_copy(update={"kubernetes": cluster})
