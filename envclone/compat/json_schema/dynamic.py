"""The dynamic references that lead to one place, whichever way they are reached."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from envclone.compat.json_schema.place import Place


def link_dynamic(places: Sequence[Place], root: Place, place_at: Callable[[str], Place | None]) -> None:
    """Give each of those its target. The others stay unfollowed."""
    anchors: dict[str, set[Place]] = defaultdict(set)
    for place in places:
        if isinstance(name := place.get("$dynamicAnchor"), str) and name:
            anchors[name].add(place)
        if place.get("$recursiveAnchor") is True:
            anchors[""].add(place)
    # Validators disagree on whether a resource without `$recursiveAnchor` ends the way outward.
    is_unbroken = {place.base_uri for place in places} == {place.base_uri for place in anchors[""]}
    for place in places:
        reference = place.get("$dynamicRef" if place.draft == 20 else "$recursiveRef")
        if not isinstance(reference, str) or not reference.startswith("#") or "$ref" in place.schema:
            continue
        nearest, outermost = place_at(place.base_uri + reference), place_at(root.base_uri + reference)
        anchored = anchors[reference[1:]]
        if len(anchored) < 2 or nearest not in anchored:
            place.target = nearest
        elif outermost in anchored and not root.keys and (place.draft == 20 or is_unbroken):
            place.target = outermost
