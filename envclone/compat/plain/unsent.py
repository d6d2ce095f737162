"""Optional properties that a reader names and its sender lacks. No message breaks, but a rename looks just so."""

from envclone.compat.json_path import json_path
from envclone.compat.plain.reading import read_shape
from envclone.compat.plain.shape import Shape
from envclone.compat.side import Side

MOST_NAMED = 10


def unsent_warnings(sender: Side, reader: Side) -> list[str]:
    """Of two JSON Schemas that fit. It finds nothing unless both are plain."""
    sent, read = sender.loaded(read_shape), reader.loaded(read_shape)
    pairs: list[tuple[Shape, Shape, tuple[str | int, ...]]] = [(sent, read, ())] if sent and read else []
    seen, paths = set(), []
    for ours, theirs, path in pairs:
        if (key := (id(ours), id(theirs))) in seen:
            continue
        seen.add(key)
        items, wanted = (shape["array"].rest if "array" in shape else None for shape in (ours, theirs))
        if items and wanted:
            pairs.append((items, wanted, (*path, 0)))
        if "object" in ours and "object" in theirs and (listed := ours["object"].properties):
            for name, member in (theirs["object"].properties or {}).items():
                if name not in listed and not ours["object"].rest and name not in ours["object"].required:
                    paths.append(json_path((*path, name)))
                elif name in listed and ("object" in member or "array" in member):
                    pairs.append((listed[name], member, (*path, name)))
    if not paths:
        return []
    named = ", ".join(paths[:MOST_NAMED])
    return [f"the receiver reads {named} ({reader.place()}), which the sender never sends ({sender.place()})"]
