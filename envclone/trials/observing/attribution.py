"""Which pass an exchange was for. A wrong guess would be worse than none."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from envclone.faults.item_clock import HEADER, pass_of
from envclone.trials.observing.decoding import Decoded
from envclone.trials.observing.passes import Flight

SHORTEST_ID = 3
NUMBER = re.compile(r"[-+]?[\d.]+")
# An id is whole when it does not run on into a word, or into a number such as 2.5 or 7-12-3.
START = re.compile(r"(?<![^\W_])(?<!\d[.-])\S")
END = re.compile(r"(?![^\W_])(?![.-]\d)")


class Attribution:
    def __init__(self, flights: Sequence[Flight]) -> None:
        """`flights` may grow, in the order in which they begin."""
        self._flights = flights
        self._by_id: defaultdict[str, list[Flight]] = defaultdict(list)
        self._lengths: set[int] = set()
        self._indexed = 0
        self._aloft: list[Flight] = []
        self._swept, self._swept_at = 0, 0.0

    def pass_behind(self, exchange: Decoded, began: float, ended: float) -> tuple[str, int] | None:
        """Its phase and its index in that. It is fastest when asked in the order of `began`."""
        if named := pass_of(exchange.headers.get(HEADER.encode())):
            return named
        self._index_ids()
        aloft = self._aloft_at(began)
        mentioned = self._mentioned(exchange.request.text, ended)
        if not mentioned and exchange.reply:
            mentioned = self._mentioned(exchange.reply.text, ended)
        # A request may also carry the ids of earlier items, as a conversation does.
        meant = [flight for flight in mentioned if flight.ended >= began] if len(mentioned) > 1 else mentioned or aloft
        return (meant[0].phase, meant[0].index) if len(meant) == 1 else None

    def _index_ids(self) -> None:
        """A plain number or a very short id turns up by chance, so it is not looked for."""
        for flight in self._flights[self._indexed :]:
            self._indexed += 1
            name = flight.item.get("id")
            if isinstance(name, str) and len(name) >= SHORTEST_ID and not NUMBER.fullmatch(name):
                self._by_id[name].append(flight)
                self._lengths.add(len(name))

    def _aloft_at(self, moment: float) -> list[Flight]:
        if moment < self._swept_at:
            self._aloft, self._swept = [], 0
        begun = bisect_right(self._flights, moment, lo=self._swept, key=lambda flight: flight.began)
        self._aloft = [each for each in (*self._aloft, *self._flights[self._swept : begun]) if each.ended >= moment]
        self._swept, self._swept_at = begun, moment
        return self._aloft

    def _mentioned(self, text: str, until: float) -> list[Flight]:
        """Items may be sent more than once, so an id stands for the latest pass with it, and any still in flight."""
        found = []
        for name in dict.fromkeys(self._ids_in(text)):
            begun = [flight for flight in self._by_id[name] if flight.began <= until]
            found += [flight for flight in begun if flight is begun[-1] or flight.ended >= begun[-1].began]
        return found

    def _ids_in(self, text: str) -> Iterator[str]:
        for start in (match.start() for match in START.finditer(text)):
            for length in self._lengths:
                if (name := text[start : start + length]) in self._by_id and END.match(text, start + len(name)):
                    yield name
