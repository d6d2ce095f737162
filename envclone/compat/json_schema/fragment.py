"""The one definition that `events.json#Placed` means."""

from collections.abc import Callable
from urllib.parse import quote, unquote

from envclone.compat.json_schema.keywords import DEFINITIONS, HOLD_BY_NAME, looks_like_schema
from envclone.compat.json_schema.place import Place, pointer_to
from envclone.model.suggest import suggest


def named_part(top: Place, fragment: str, place_at: Callable[[str], Place | None]) -> Place:
    """`fragment` is a JSON pointer, an anchor, or the bare name of a definition."""
    for spelling in dict.fromkeys((fragment, unquote(fragment))):
        meanings = [spelling]
        if not spelling.startswith("/"):
            meanings += (pointer_to((*holder, spelling)) for holder in (*zip(DEFINITIONS), ()))
        for meaning in meanings:
            place = place_at(f"{top.base_uri}#{quote(meaning, safe='/:')}")
            if place and (_is_subschema(top, place) or (_is_plainly_schema(place.schema) and not _is_map(place))):
                return place
    choices = [pointer_to(keys) if fragment.startswith("/") else keys[-1] for keys in _definitions(top)]
    advice = suggest(fragment, choices) if choices else "it has no definitions"
    raise top.file.side.error("bad-reference", f"#{fragment} names no schema in this file; {advice}")


def _is_map(place: Place) -> bool:
    """Taken for a schema, a map of definitions or of properties would accept anything."""
    return place.keys[-1] in HOLD_BY_NAME


def _is_subschema(holder: Place, place: Place) -> bool:
    parts = (part for parts in holder.parts.values() for part in parts.values())
    return holder is place or any(_is_subschema(part, place) for part in parts)


def _is_plainly_schema(value: object) -> bool:
    return isinstance(value, dict) and looks_like_schema(value)


def _definitions(top: Place) -> list[tuple[str, ...]]:
    listed = [(keyword, name) for keyword in DEFINITIONS for name in top.parts.get(keyword, ())]
    if listed or not isinstance(top.schema, dict):
        return list(listed)
    return [(name,) for name, value in top.schema.items() if name not in top.parts and _is_plainly_schema(value)]
