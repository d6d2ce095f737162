"""A workload's items, packed. As objects, a million small ones would take several hundred megabytes."""

import marshal
from array import array
from collections.abc import Iterable, Iterator

from envclone.load.items import Item


class PackedItems:
    def __init__(self, numbered: Iterable[tuple[int, Item]] = ()) -> None:
        """Each comes with its line."""
        self.lines = array("I")
        self._packed, self._bounds = bytearray(), array("Q", [0])
        for line, item in numbered:
            self.lines.append(line)
            self._packed += marshal.dumps(item)
            self._bounds.append(len(self._packed))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, index: int) -> Item:
        item: Item = marshal.loads(self._packed[self._bounds[index] : self._bounds[index + 1]])
        return item

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self)))
