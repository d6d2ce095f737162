"""The emulator's stores as JSON, with their bytes in a file beside it.

ministack's own format leaves out objects, loses tuples and sharing, and takes some users' data for its own tags.
Here every value that JSON lacks, and every container, is a list that starts with its kind.
"""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from itertools import chain
from typing import Any, BinaryIO

from ministack.core.responses import AccountRegionScopedDict, AccountScopedDict  # type: ignore[import-untyped]

from envclone.cloud.emulator.places import Places

SCOPED = (AccountScopedDict, AccountRegionScopedDict)
MAPPINGS: dict[str, Callable[[], Any]] = {
    "dict": dict,
    "OrderedDict": OrderedDict,
    "defaultdict of dict": lambda: defaultdict(dict),
    "defaultdict of list": lambda: defaultdict(list),
    "defaultdict of int": lambda: defaultdict(int),
    "AccountScopedDict": AccountScopedDict,
    "AccountRegionScopedDict": AccountRegionScopedDict,
}
COLLECTIONS: dict[str, Callable[[Iterable[Any]], Any]] = {"tuple": tuple, "set": set, "frozenset": frozenset}
FROM_TEXT: dict[str, Callable[[str], Any]] = {"Decimal": Decimal, "datetime": datetime.fromisoformat}


def entries(mapping: Any) -> dict[Any, Any]:
    """Those of every account and region."""
    return mapping._data if isinstance(mapping, SCOPED) else mapping  # type: ignore[no-any-return]


class Packer:
    def __init__(self, places: Places, blobs: BinaryIO) -> None:
        self._places, self._blobs = places, blobs
        # Each value is kept, so that its id is not used again.
        self._seen: dict[int, tuple[int, object]] = {}

    def pack(self, value: Any) -> Any:
        """Raises TypeError."""
        if isinstance(value, str):
            return value if len(parts := self._places.split(value)) == 1 else ["text", *parts]
        if value is None or isinstance(value, int | float):
            return value
        kind = type(value).__name__
        if kind in COLLECTIONS:
            return [kind, *map(self.pack, value)]
        if kind in FROM_TEXT:
            return [kind, str(value)]
        if id(value) in self._seen:
            return ["same", self._seen[id(value)][0]]
        self._seen[id(value)] = len(self._seen), value
        if isinstance(value, defaultdict):
            kind += f" of {getattr(value.default_factory, '__name__', None)}"
        if kind in MAPPINGS:
            return [kind, *map(self.pack, chain.from_iterable(list(entries(value).items())))]
        if kind == "list":
            return [kind, *map(self.pack, list(value))]
        if kind == "deque":
            return [kind, value.maxlen, *map(self.pack, list(value))]
        if kind in ("bytes", "bytearray"):
            return [kind, self._blobs.write(value)]
        raise TypeError(f"it holds a {kind}, which cannot be copied")


class Unpacker:
    """Values must come in the order in which they were packed."""

    def __init__(self, places: Places, blobs: BinaryIO) -> None:
        self._places, self._blobs = places, blobs
        self._seen: list[Any] = []

    def unpack(self, packed: Any) -> Any:
        """Raises ValueError."""
        if not isinstance(packed, list):
            return packed
        kind, *parts = packed
        if kind in MAPPINGS:
            value, flat = self._note(MAPPINGS[kind]()), map(self.unpack, parts)
            entries(value).update(zip(flat, flat, strict=True))
        elif kind == "list":
            (value := self._note([])).extend(map(self.unpack, parts))
        elif kind == "deque":
            (value := self._note(deque(maxlen=parts[0]))).extend(map(self.unpack, parts[1:]))
        elif kind in ("bytes", "bytearray"):
            if len(data := self._blobs.read(parts[0])) != parts[0]:
                raise ValueError("its file of objects is cut short")
            value = self._note(data if kind == "bytes" else bytearray(data))
        elif kind == "text":
            value = self._places.join(parts)
        elif kind == "same":
            value = self._seen[parts[0]]
        elif kind in COLLECTIONS:
            value = COLLECTIONS[kind](map(self.unpack, parts))
        elif kind in FROM_TEXT:
            value = FROM_TEXT[kind](parts[0])
        else:
            raise ValueError(f"it holds an unknown kind of value, {kind!r}")
        return value

    def _note(self, value: Any) -> Any:
        self._seen.append(value)
        return value
