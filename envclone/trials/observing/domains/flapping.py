"""Mode flapping. What it says of operators is a declared policy or a recorded signal, never a person."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from envclone.model.observe import OverridePolicy, Policy, Signal
from envclone.model.observe_sources import EdgeSource, PollSource
from envclone.model.units import show_duration
from envclone.trials.observing.measured import Measured, NotMeasurableError, share
from envclone.trials.observing.readings import Readings, Sighting
from envclone.trials.observing.signals import may_be_misnamed, never_listed, require_clear, says_yes
from envclone.trials.observing.values import same


def mode_switch_frequency(seen: Readings) -> Measured:
    modes = _modes(seen)
    if (span := modes[-1].at - modes[0].at) <= 0:
        raise NotMeasurableError("the mode was read at only one moment")
    return Measured(60 * sum(_switches(modes)) / span)


def operator_override_rate(seen: Readings) -> Measured:
    assert seen.observe.mode
    override = seen.observe.mode.override
    assert override
    if not isinstance(override, Signal):
        flags = list(_reactions(_modes(seen), override))
    elif isinstance(override.source, PollSource):
        flags = [says_yes(override, each.value) for each in _signal(seen, override) if each.at <= seen.until]
    else:
        _signal(seen, override)
        overridden = {each.item for each in seen.counted(override.source) if says_yes(override, each.value)}
        is_polled = isinstance(seen.observe.mode.source, PollSource)
        shown = [i for i in seen.items if seen.run.passes[i].ok] if is_polled else [each.item for each in _modes(seen)]
        flags = [item in overridden for item in sorted({*shown, *overridden}, key=lambda item: item or 0)]
    measured = replace(share(flags, "no decision was shown"), basis=_basis("override", override))
    return _if_unheard(measured, seen, override)


def time_to_distrust(seen: Readings) -> Measured:
    assert seen.observe.mode
    distrust = seen.observe.mode.distrust
    assert distrust
    if isinstance(distrust, Signal):
        readings = [each for each in _signal(seen, distrust) if each.at >= seen.onset]
        flags = [says_yes(distrust, each.value) for each in readings]
    else:
        readings = [each for each in _modes(seen) if each.at >= seen.onset]
        flags = list(_reactions(readings, distrust))
    if not readings:
        raise NotMeasurableError("nothing was read after the first fault began")
    basis = _basis("distrust", distrust)
    if any(flags):
        return Measured(readings[flags.index(True)].at - seen.onset, basis=basis)
    # Quiet in recovery says nothing of how long trust would have lasted under the fault.
    watched = max(min(readings[-1].at, seen.until) - seen.onset, 0.0)
    return _if_unheard(Measured(longer_than=watched, basis=basis), seen, distrust)


def _if_unheard(measured: Measured, seen: Readings, rule: Policy | OverridePolicy | Signal) -> Measured:
    if not isinstance(rule, Signal):
        return measured
    return replace(measured, warning=never_listed(rule, seen.sightings(rule.source)), doubt=may_be_misnamed(rule, seen))


def _modes(seen: Readings) -> list[Sighting]:
    """In the order in which they were delivered."""
    assert seen.observe.mode
    modes = seen.counted(source := seen.observe.mode.source)
    if isinstance(source, EdgeSource):
        modes = sorted({each.item: each for each in modes}.values(), key=lambda each: each.at)
    if not modes:
        raise NotMeasurableError(f"`{source}` gave no mode after the first fault began")
    return modes


def _signal(seen: Readings, signal: Signal) -> list[Sighting]:
    seen.found(signal.source)
    require_clear(signal, sightings := seen.sightings(signal.source))
    return [each for each in sightings if each.at >= seen.since]


def _switches(modes: list[Sighting]) -> list[bool]:
    return [place > 0 and not same(modes[place - 1].value, mode.value) for place, mode in enumerate(modes)]


def _reactions(modes: list[Sighting], policy: Policy | OverridePolicy) -> Iterator[bool]:
    """At each reading, whether the policy's condition is met."""
    times, in_a_row = list[float](), 0
    for mode, has_switched in zip(modes, _switches(modes), strict=True):
        in_a_row = in_a_row + 1 if has_switched else 0
        if has_switched:
            times.append(mode.at)
        recent = in_a_row if policy.within is None else len(times) - bisect_right(times, mode.at - policy.within)
        yield recent >= policy.switches


def _basis(reaction: str, rule: Policy | OverridePolicy | Signal) -> str:
    if isinstance(rule, Signal):
        return f"the recorded signal `{rule.source}`"
    switches = "a switch" if rule.switches == 1 else f"{rule.switches} switches"
    when = f" within {show_duration(rule.within)}" if rule.within else " in a row" if rule.switches > 1 else ""
    return f"the declared policy to {reaction} after {switches}{when}"
