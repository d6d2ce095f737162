"""The checker of JSON Schema. Plain schemas are proved without loading the library or the solver."""

from envclone.compat.plain.inclusion import plainly_fits
from envclone.compat.plain.reading import read_shape
from envclone.compat.result import Compatibility
from envclone.compat.side import Side


def validate(side: Side) -> None:
    if side.loaded(read_shape) is None:
        from envclone.compat.json_schema import decision

        decision.validate(side)


def compare(left: Side, right: Side, strict: bool) -> Compatibility:
    if plainly_fits(left, right, strict):
        return Compatibility("compatible")
    from envclone.compat.json_schema import decision

    return decision.compare(left, right, strict)
