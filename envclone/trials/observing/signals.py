"""Yes-or-no readings, and the alarms among them that the control does not raise."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any

from envclone.model.observe import Signal
from envclone.model.observe_sources import EdgeSource, PollSource, ReferenceSource, ReplySource
from envclone.trials.observing.measured import NotMeasurableError
from envclone.trials.observing.readings import Readings, Sighting
from envclone.trials.observing.run import Crossing
from envclone.trials.observing.spelling import require_spelt
from envclone.trials.observing.values import as_text, is_among, is_singular, spelled

MASKING_SHARE = 0.2


def says_yes(signal: Signal, value: Any) -> bool:
    """Of a list, any element will do."""
    if signal.when and is_among(value, signal.when):
        return True
    if isinstance(value, list):
        return any(says_yes(signal, each) for each in value)
    return not signal.when and bool(spelled(value))


def require_clear(signal: Signal, sightings: list[Sighting]) -> None:
    """Words such as `ok` and `rejected` would all mean yes, and a misspelt `is` would mean never."""
    values = [each for s in sightings for each in (s.value if isinstance(s.value, list) and s.value else [s.value])]
    if values and not signal.when and all(isinstance(spelled(value), str) and value for value in values):
        raise NotMeasurableError(f"`{signal.source}` was always text; say with `is` which values mean yes")
    require_spelt("is", signal.when, values)


def never_listed(signal: Signal, sightings: list[Sighting]) -> str | None:
    """A warning, since `is` may name a word that the service does not use."""
    if signal.when and not any(says_yes(signal, each.value) for each in sightings):
        return f"`{signal.source}` never had a value that `is` lists; check that the service spells it so"
    return None


def may_be_misnamed(signal: Signal, seen: Readings) -> str | None:
    """A doubt: the signal changed, so one of its values may be the yes that `is` has the wrong word for."""
    sightings = seen.sightings(signal.source)
    if not never_listed(signal, sightings) or any(isinstance(each, re.Pattern) for each in signal.when):
        return None
    failed = {item for item, each in enumerate(seen.run.passes) if not each.ok}
    values = {as_text(each.value) for each in sightings if each.value is not None or each.item not in failed}
    if len(values) < 2:
        return None
    return (
        f"`{signal.source}` had {len(values)} values, and `is` lists none of them; "
        "correct it or, if it is right, write it as {matches: ^word$}"
    )


def alarm_sightings(seen: Readings, alarm: Signal) -> list[Sighting]:
    """An edge that nothing crossed, and a wildcard or filter that matches nothing, are an alarm that stays quiet."""
    source, sightings = alarm.source, seen.sightings(alarm.source)
    if isinstance(source, EdgeSource) and not sightings:
        return []
    assert isinstance(source, EdgeSource | PollSource | ReplySource | ReferenceSource)
    if not sightings or isinstance(source, ReferenceSource) or is_singular(source.json_path):
        seen.found(source)
    return sightings


def raised(seen: Readings, alarm: Signal) -> list[Sighting]:
    sightings = alarm_sightings(seen, alarm)
    # A service may call another only to raise an alarm, so there every message can mean yes.
    if not (isinstance(alarm.source, EdgeSource) and alarm.source.side == "request"):
        require_clear(alarm, sightings)
    return [sighting for sighting in sightings if says_yes(alarm, sighting.value)]


def first_faulted(seen: Readings) -> Crossing:
    seen.require_faulted_edges()
    if faulted := [crossing for crossing in seen.run.crossings if crossing.touches]:
        return min(faulted, key=lambda crossing: crossing.began)
    raise NotMeasurableError("no fault touched an exchange")


def first_new_alarm(seen: Readings, control: Readings, since: float) -> Sighting | None:
    return min(_new_alarms(seen, control, since), key=lambda sighting: sighting.at, default=None)


def masking(control: Readings) -> str | None:
    """Says so if the control's own alarms left little room for a new one."""
    for alarm in control.observe.alarm:
        sightings = control.sightings(alarm.source)
        if (loud := sum(says_yes(alarm, each.value) for each in sightings)) > MASKING_SHARE * len(sightings):
            return (
                f"the control raised `{alarm.source}` in {loud} of {len(sightings)} readings, "
                "and an alarm counts as a detection only where the control is quiet"
            )
    return None


def watched_until(seen: Readings) -> float:
    """The last moment at which a new alarm would have been seen."""
    return max(
        seen.sightings(alarm.source)[-1].at if isinstance(alarm.source, PollSource) else seen.until
        for alarm in seen.observe.alarm
    )


def _new_alarms(seen: Readings, control: Readings, since: float) -> Iterator[Sighting]:
    for alarm in seen.observe.alarm:
        is_polled = isinstance(alarm.source, PollSource)
        is_quiet = _quiet_at_that_time(seen, control, alarm) if is_polled else _quiet_for_that_item(control, alarm)
        new = [sighting for sighting in raised(seen, alarm) if is_quiet(sighting)]
        before = [sighting for sighting in seen.sightings(alarm.source) if sighting.at < since]
        if is_polled and before and any(sighting is before[-1] for sighting in new):
            raise NotMeasurableError(f"`{alarm.source}` was already raised before the first faulted exchange")
        yield from (sighting for sighting in new if sighting.at >= since)


def _quiet_at_that_time(seen: Readings, control: Readings, alarm: Signal) -> Callable[[Sighting], bool]:
    """The two clones are not polled in step, so the control's readings on both sides of that moment must be quiet."""
    if not (polled := control.sightings(alarm.source)):
        raise NotMeasurableError(f"the control never answered `{alarm.source}`")
    times = [sighting.at - control.run.began for sighting in polled]

    def is_quiet(sighting: Sighting) -> bool:
        place = bisect_left(times, moment := sighting.at - seen.run.began)
        is_in_step = place < len(times) and times[place] == moment
        nearest = polled[place if is_in_step else max(place - 1, 0) : place + 1]
        return not any(says_yes(alarm, each.value) for each in nearest)

    return is_quiet


def _quiet_for_that_item(control: Readings, alarm: Signal) -> Callable[[Sighting], bool]:
    """An alarm for no item could be the twin of any in the other clone."""
    loud = {sighting.item for sighting in control.sightings(alarm.source) if says_yes(alarm, sighting.value)}
    return lambda sighting: not loud if sighting.item is None else loud.isdisjoint((sighting.item, None))
