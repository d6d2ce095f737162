"""Media types and their ranges."""

from collections.abc import Iterable

FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


def normal(written: str) -> str:
    """In lower case, and without the parameters that say nothing of the content's shape."""
    essence, *parameters = (part.replace(" ", "").replace('"', "") for part in written.lower().split(";"))
    kept = (each for each in parameters if each and each.partition("=")[0] not in ("charset", "boundary", "q"))
    return ";".join((essence, *sorted(kept)))


def essence(media_type: str) -> str:
    return media_type.partition(";")[0]


def is_json(media_type: str) -> bool:
    return essence(media_type).endswith(("/json", "+json"))


def covers(pattern: str, media_type: str) -> bool:
    """Whether all of `media_type`, which may be a range, is in `pattern`."""
    (wanted, *asked), (given, *stated) = pattern.split(";"), media_type.split(";")
    front, star, back = wanted.partition("*")
    fits = wanted in ("*/*", given) or (bool(star) and given.startswith(front) and given.endswith(back))
    return fits and set(asked) <= set(stated)


def best_match(media_type: str, patterns: Iterable[str]) -> str | None:
    """The most specific pattern that covers it."""
    covering = (pattern for pattern in patterns if covers(pattern, media_type))
    return max(covering, key=lambda pattern: (-pattern.count("*"), len(pattern)), default=None)


def example(media_type: str) -> str:
    """A type that is in the range."""
    return media_type.replace("*/*", "application/octet-stream").replace("*", "example")
