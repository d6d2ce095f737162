"""The shortest string that matches some patterns and misses others.

greenery's own automata are built whole, which can take exponential time and cannot be interrupted. These are
walked only as far as the budget goes.
"""

import string
from collections import deque
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import Any

from greenery import Charclass

from envclone.compat.limits import MOST_PATTERN_STATES, Budget
from envclone.compat.solver.patterns import END, START, parse_pattern

READABLE = string.ascii_lowercase + string.digits + string.ascii_uppercase + "-_. " + string.punctuation
ANCHORS = {Charclass(START): START, Charclass(END): END}
FIRST, MATCHED = 0, 1

States = frozenset[int]


class Automaton:
    """Accepts a string when the pattern matches anywhere in it."""

    def __init__(self, tree: Any) -> None:
        self.moves: dict[int, tuple[Any, int]] = {}
        self._jumps: list[list[tuple[str, int]]] = [[], []]  # each with the anchor that it needs, or ""
        self._jumps[self._add_pattern(tree, FIRST)].append(("", MATCHED))

    def start(self) -> States:
        return self._reach({FIRST}, START)

    def step(self, states: States, character: str) -> States:
        if MATCHED in states:
            return states
        moves = (self.moves[state] for state in states if state in self.moves)
        return self._reach({FIRST, *(target for accepted, target in moves if accepted.accepts(character))}, "")

    def ends(self, states: States, empty: bool) -> bool:
        return MATCHED in self._reach(set(states), START + END if empty else END)

    def _reach(self, states: set[int], anchors: str) -> States:
        waiting = list(states)
        while waiting:
            for needs, target in self._jumps[waiting.pop()]:
                if needs in anchors and target not in states:
                    states.add(target)
                    waiting.append(target)
        return frozenset({MATCHED} if MATCHED in states else states)

    def _new_state(self, after: int | None = None, needs: str = "") -> int:
        if len(self._jumps) > MOST_PATTERN_STATES:
            raise OverflowError
        if after is not None:
            self._jumps[after].append((needs, len(self._jumps)))
        self._jumps.append([])
        return len(self._jumps) - 1

    def _add_pattern(self, pattern: Any, start: int) -> int:
        end = self._new_state()
        for sequence in sorted(pattern.concs, key=repr):
            state = start
            for repeat in sequence.mults:
                state = self._add_repeat(repeat, state)
            self._jumps[state].append(("", end))
        return end

    def _add_repeat(self, repeat: Any, state: int) -> int:
        least, most = repeat.multiplier.min.v, repeat.multiplier.max.v
        for _ in range(least):
            state = self._add_once(repeat.multiplicand, state)
        if most is None:
            loop = self._new_state(state)
            self._jumps[self._add_once(repeat.multiplicand, loop)].append(("", loop))
            return self._new_state(loop)
        end = self._new_state(state)
        for _ in range(most - least):
            state = self._add_once(repeat.multiplicand, state)
            self._jumps[state].append(("", end))
        return end

    def _add_once(self, part: Any, state: int) -> int:
        if not isinstance(part, Charclass):
            return self._add_pattern(part, state)
        if part in ANCHORS:
            return self._new_state(state, ANCHORS[part])
        before, after = self._new_state(state), self._new_state()
        self.moves[before] = (part, after)
        return after


@lru_cache(maxsize=256)
def automaton_for(pattern: str) -> Automaton | None:
    """None when the pattern is not regular, or is too large."""
    tree = parse_pattern(pattern)
    try:
        return None if tree is None else Automaton(tree)
    except OverflowError:
        return None


def shortest_string(
    languages: Sequence[tuple[Automaton, bool]], excluded: Collection[str], least: int, most: float, budget: Budget
) -> str | None:
    """Each language comes with whether the string must be in it or out of it. None proves that there is no string."""
    budget.spend(sum(len(text) * (1 + len(text) // 100) for text in excluded) // 4)  # for the prefixes
    alphabet = _alphabet([automaton for automaton, _ in languages], excluded)
    prefixes = {text[:length] for text in excluded for length in range(len(text) + 1)}

    @cache
    def successors(states: tuple[States, ...]) -> list[tuple[str, tuple[States, ...]]]:
        budget.spend(len(alphabet) * sum(map(len, states)))
        pairs = list(zip(languages, states, strict=True))
        if any(not wanted and MATCHED in now for (_, wanted), now in pairs):
            return []
        return [(letter, tuple(automaton.step(now, letter) for (automaton, _), now in pairs)) for letter in alphabet]

    waiting = deque([("", tuple(automaton.start() for automaton, _ in languages))])
    seen = set()
    while waiting:
        text, states = waiting.popleft()
        budget.spend(len(alphabet))
        ends = (a.ends(now, not text) == wanted for (a, wanted), now in zip(languages, states, strict=True))
        if len(text) >= least and text not in excluded and all(ends):
            return text
        for letter, after in successors(states) if len(text) < most else ():
            longer = text + letter
            key = (after, min(len(longer), least), longer if longer in prefixes else None)
            if key not in seen:
                seen.add(key)
                waiting.append((longer, after))
    return None


def _alphabet(automata: Sequence[Automaton], excluded: Collection[str]) -> list[str]:
    """One character for each group that no pattern and no excluded string tells apart, a readable one if possible."""
    classes = list({accepted for automaton in automata for accepted, _ in automaton.moves.values()})
    named = set("".join(excluded))
    ranges = [*(bounds for accepted in classes for bounds in accepted.ord_ranges), *((ord(c), ord(c)) for c in named)]
    edges = sorted({0, 0xE000, *(edge for first, last in ranges for edge in (first, last + 1))})
    groups: dict[object, str] = {}
    for letter in (*READABLE, *(chr(edge) for edge in edges if edge < 0xD800 or 0xDFFF < edge <= 0x10FFFF)):
        groups.setdefault(letter if letter in named else tuple(c.accepts(letter) for c in classes), letter)
    return list(groups.values())
