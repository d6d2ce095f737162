"""State under intermittent connectivity."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any
from urllib.parse import unquote

from envclone.model.observe import Write
from envclone.trials.observing.measured import Measured, NotMeasurableError, share
from envclone.trials.observing.readings import Readings, Sighting, is_acknowledged
from envclone.trials.observing.run import Crossing
from envclone.trials.observing.signals import alarm_sightings, says_yes
from envclone.trials.observing.values import as_text, find, same

CUTTING_KINDS = ("partition", "blackhole", "refuse", "reset", "dns", "error", "pause", "kill")


@dataclass
class Cut:
    began: float
    ended: float
    items: list[range]
    """Those of its faults that are clocked by item."""

    def holds(self, crossing: Crossing) -> bool:
        is_for_it = crossing.item is not None and any(crossing.item in items for items in self.items)
        return is_for_it or self.began <= crossing.began <= crossing.ended <= self.ended


def _cuts(seen: Readings) -> list[Cut]:
    """Faults that overlap make one cut."""
    cuts: list[Cut] = []
    for spell in sorted(seen.run.spells, key=lambda spell: spell.began):
        if (fault := seen.faults[spell.fault]).kind in CUTTING_KINDS:
            if not cuts or spell.began > cuts[-1].ended:
                cuts.append(Cut(spell.began, spell.ended, []))
            cuts[-1].ended = max(cuts[-1].ended, spell.ended)
            if fault.course and fault.course.items is not None:
                cuts[-1].items.append(fault.course.items)
    if not cuts:
        raise NotMeasurableError(f"nothing was cut; it takes a fault of one of these kinds: {', '.join(CUTTING_KINDS)}")
    return cuts


def state_reconciliation_latency(seen: Readings) -> Measured:
    cuts, readings = _cuts(seen), _agreement(seen)
    settled, unsettled = list[float](), list[float]()
    for cut, end in zip(cuts, [*(cut.began for cut in cuts[1:]), math.inf], strict=True):
        if cut.ended > seen.run.ended:
            continue
        at_healing = [agree for at, agree in readings if cut.began <= at < cut.ended and agree is not None][-1:]
        after = [(at, agree) for at, agree in readings if cut.ended <= at < end]
        agreement = [*at_healing, *(agree for _, agree in after)]
        if agreement and all(agreement):
            continue
        # A replica that did not answer is not known to agree, nor to differ.
        if False not in agreement and after and after[-1][1]:
            continue
        last_apart = max((place for place, (_, agree) in enumerate(after) if not agree), default=-1)
        if last_apart + 1 < len(after):
            settled.append(after[last_apart + 1][0] - cut.ended)
        else:
            unsettled.append(max((at for at, agree in after if agree is False), default=cut.ended) - cut.ended)
    if unsettled:
        # The longest that is known may be one that did settle, and the maximum is then at least that.
        return Measured(longer_than=max(unsettled + [math.nextafter(each, 0) for each in settled]))
    if not settled:
        raise NotMeasurableError("no cut left the replicas' states unequal")
    return Measured(max(settled))


def _agreement(seen: Readings) -> list[tuple[float, bool | None]]:
    """At each poll, whether the states are equal. None if one could not be read and the others agree."""
    # A reply without the path is a state too: that of a replica which has yet to get the value.
    replicas = []
    for source in seen.observe.state:
        seen.found(source)
        replicas.append({sighting.at: sighting.value for sighting in seen.sightings(source)})
    readings: list[tuple[float, bool | None]] = []
    for poll in seen.run.polls:
        states = [replica[poll.at] for replica in replicas if poll.at in replica]
        agree = all(same(states[0], state) for state in states[1:])
        is_unknown = agree and (len(states) < len(replicas) or states[0] is None)
        readings.append((poll.at, None if is_unknown else agree))
    return readings


def divergence(seen: Readings, control: Readings) -> dict[int, bool]:
    """For each item that counts. Only the control shows whether an answer that never came is a misspelt path."""
    expected, answers = control.answers(), seen.answers(may_be_absent=True)
    if seen.items and not expected:
        raise NotMeasurableError("the control gave no answer to compare with")
    return {item: not same(answers.get(item), expected.get(item), seen.tolerance) for item in seen.items}


def inference_divergence_rate(seen: Readings, control: Readings) -> Measured:
    return share(divergence(seen, control).values(), "no item was sent after the first fault began")


def silent_conflict_count(seen: Readings) -> Measured:
    if seen.is_partial:
        raise NotMeasurableError("until the trial ends, an alarm may still name a conflict")
    sides = [list(_writes(seen, side)) for side in seen.observe.writes]
    named = {
        name: sighting.at
        for sighting in sorted(_raised(seen), key=lambda sighting: sighting.at)
        for name in _names_in(sighting.value)
    }
    shared, silent = set[str](), set[str]()
    for cut in _cuts(seen):
        during = [
            [(key, write) for key, write in side if write.crossing and cut.holds(write.crossing)] for side in sides
        ]
        firsts, lasts = [dict(reversed(side)) for side in during], [dict(side) for side in during]
        for one, other in combinations(range(len(sides)), 2):
            for key in lasts[one].keys() & lasts[other].keys():
                shared.add(key)
                arose = max(firsts[one][key].at, firsts[other][key].at)
                if not same(lasts[one][key].value, lasts[other][key].value) and named.get(key, -math.inf) < arose:
                    silent.add(key)
    if not shared:
        raise NotMeasurableError("no key had an acknowledged write on two sides during one cut")
    return Measured(len(silent))


def _raised(seen: Readings) -> Iterator[Sighting]:
    for alarm in seen.observe.alarm:
        yield from (each for each in alarm_sightings(seen, alarm) if not alarm.when or says_yes(alarm, each.value))


def _writes(seen: Readings, side: Write) -> Iterator[tuple[str, Sighting]]:
    for write in seen.found(side.source):
        if not (crossing := write.crossing) or not is_acknowledged(crossing):
            continue
        message = crossing.reply if side.source.side == "reply" and crossing.reply else crossing.request
        if side.key is None:
            yield unquote(crossing.path.partition("?")[0].rstrip("/").rpartition("/")[2]), write
        elif (key := find(side.key, message.json)[1]) is None:
            raise NotMeasurableError(f"a write that `{side.source}` read has no key at `{side.key}`")
        else:
            yield as_text(key), write


def _names_in(value: Any) -> Iterator[str]:
    """A key alone, keys in a list, or the keys of a mapping."""
    if isinstance(value, list):
        for each in value:
            yield from _names_in(each)
    elif isinstance(value, dict):
        yield from (key for key, detail in value.items() if detail)
    elif value is not None:
        yield as_text(value)
