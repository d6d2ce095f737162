"""The places in a message that both of two schemas describe."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from envclone.compat.extract import Extract
from envclone.compat.limits import Budget
from envclone.compat.openapi.outline import in_place

Parts = list[dict[str, Any]]
"""All the subschemas that may apply to one value, those of every branch included."""


def shared_places(sent: Extract, accepted: Extract, seen: set[object]) -> Iterator[tuple[Parts, Parts]]:
    """Each pair once, and none that an earlier walk has put in `seen`."""
    budget = Budget()
    for own, others in (waiting := [([sent.schema], [accepted.schema])]):
        ours, theirs = list(in_place(sent, own)), list(in_place(accepted, others))
        budget.spend(len(ours) + len(theirs))
        if ours and theirs and (key := (frozenset(map(id, ours)), frozenset(map(id, theirs)))) not in seen:
            seen.add(key)
            yield ours, theirs
            below = _members(theirs)
            # Unions of unions make very many sets. Where both are built alike, each branch meets only its namesake.
            is_alike = [part.get("$ref") for part in ours] == [part.get("$ref") for part in theirs]
            for step, members in _members(ours).items():
                if is_alike and len(members) == len(below[step]):
                    waiting += [([one], [other]) for one, other in zip(members, below[step], strict=True)]
                elif below[step]:
                    waiting.append((members, below[step]))


def _members(parts: Parts) -> defaultdict[object, list[Any]]:
    found: defaultdict[object, list[Any]] = defaultdict(list)
    for part in parts:
        for keyword in ("properties", "patternProperties"):
            for name, member in part.get(keyword, {}).items():
                found[keyword, name].append(member)
        for index, member in enumerate(part.get("prefixItems", ())):
            found[index].append(member)
        for keyword in ("items", "additionalProperties"):
            if keyword in part:
                found[keyword].append(part[keyword])
    return found
