"""Telling what a clone was kept from, with the line of envclone.yaml that would allow it."""

import json
from collections.abc import Iterable, Iterator

from envclone.hub.network.outside import may_reach
from envclone.model.errors import Problem

MOST_NAMED = 10


def as_word(text: str) -> str:
    """As it can stand in a YAML list."""
    is_plain = text[:1].isalpha() and text.replace("-", "").replace("_", "").replace(".", "").isalnum()
    return text if is_plain and text.lower() != "null" else json.dumps(text, ensure_ascii=False)


def as_list(words: Iterable[str]) -> str:
    return f"[{', '.join(map(as_word, words))}]"


def refused_names(
    refused: Iterable[tuple[str, str, int | None]], allow: tuple[str, ...], never: tuple[str, ...]
) -> Iterator[Problem]:
    """What the hub kept each caller from reaching, with one line that would allow it all."""
    by_caller: dict[str, dict[str, int | None]] = {}
    for caller, name, port in refused:
        by_caller.setdefault(caller, {})[f"{name}:{port}" if port else name] = port
    attempts, wanted = [], dict.fromkeys(allow)
    for caller, hosts in by_caller.items():
        open_to = [host for host in hosts if may_reach(host.partition(":")[0], hosts[host], ("*",), never)]
        if barred := [host for host in hosts if host not in open_to]:
            message = f"{caller} tried to reach {_listed(barred)}, which policy.never forbids"
            yield Problem("refused-name", message)
        if open_to:
            attempts.append(f"{caller} tried to reach {_listed(open_to)}")
            wanted |= dict.fromkeys(open_to[:MOST_NAMED])
    if attempts:
        message = f"{'; '.join(attempts)}, which is not in the clone or not on its networks"
        line = f"policy: {{allow: {as_list(wanted)}}}"
        yield Problem("refused-name", f"{message}. To allow that, put this in envclone.yaml, or merge it in:\n  {line}")


def _listed(hosts: list[str]) -> str:
    more = len(hosts) - MOST_NAMED
    return ", ".join(hosts[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
