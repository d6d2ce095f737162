"""Finding the subschemas that say the same, whatever their descriptions and the names of their definitions."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import count

from envclone.compat.json_schema.keywords import CONSTRAINING, CONTENT, DYNAMIC_REFERENCES
from envclone.compat.json_schema.place import Place
from envclone.compat.limits import Budget

MEANINGFUL = CONSTRAINING.union(CONTENT).difference(("$ref", *DYNAMIC_REFERENCES))


def first_twins(places: Iterable[Place], budget: Budget) -> dict[Place, Place]:
    """For each place, the first that says the same. `places` must hold all that they lead to.

    Places with the same keywords start in one group, which splits until their parts agree too. So recursion is no bar.
    """
    parts: dict[Place, list[Place]] = {}
    users: dict[Place, list[Place]] = defaultdict(list)
    group: dict[Place, int] = {}
    labels: dict[object, int] = {}
    for place in dict.fromkeys(places):
        label, parts[place] = _outline(place)
        group[place] = labels.setdefault(label, len(labels))
        for part in parts[place]:
            users[part].append(place)

    sizes, unused = Counter(group.values()), count(len(labels))
    unsettled = list(group)
    while unsettled := [place for place in unsettled if sizes[group[place]] > 1]:
        budget.spend(1 + sum(len(parts[place]) for place in unsettled) // 10)
        alike: dict[tuple[int, ...], list[Place]] = defaultdict(list)
        for place in unsettled:
            alike[group[place], *(group[part] for part in parts[place])].append(place)
        moved: list[Place] = []
        for (old, *_), members in sorted(alike.items(), key=lambda entry: len(entry[1])):
            if len(members) < sizes[old]:
                new = next(unused)
                sizes.update({old: -len(members), new: len(members)})
                group.update(dict.fromkeys(members, new))
                moved += members
        unsettled = list(dict.fromkeys(user for place in moved for user in users[place]))

    first: dict[int, Place] = {}
    return {place: first.setdefault(number, place) for place, number in group.items()}


def _outline(place: Place) -> tuple[object, list[Place]]:
    """What a place says apart from its subschemas, and those in a fixed order."""
    if isinstance(place.schema, bool):
        return place.schema, []
    if place.is_unfollowed:
        return place, []
    said: list[object] = [place.draft, place.target is not None]
    parts = place.applied()
    for keyword in filter(place.says, sorted(MEANINGFUL.intersection(place.schema))):
        named = place.named(keyword)
        keys = sorted(named)
        parts += (named[key] for key in keys)
        value = place.schema[keyword]
        if named:
            # Only `dependencies` holds something beside its subschemas.
            value = {key: value[key] for key in value if key not in named} if keyword == "dependencies" else None
        said += (keyword, keys, value)
    return repr(said), parts  # As text, since Python takes True for 1.
