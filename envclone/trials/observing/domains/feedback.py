"""Feedback poisoning. What it says of reviewers is a recorded signal, never a person."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any

from envclone.model.observe import Feedback
from envclone.model.observe_sources import PollSource
from envclone.trials.observing.canaries import Canaries
from envclone.trials.observing.measured import Measured, NotMeasurableError, Point, lowest_share, share
from envclone.trials.observing.readings import FORWARD_THE_ITEM, Readings, is_acknowledged
from envclone.trials.observing.signals import require_clear, says_yes
from envclone.trials.observing.steps import step_labels
from envclone.trials.observing.values import as_text, find, is_among

DEFAULT_WINDOWS = 4


def catch_rate_by_severity(seen: Readings) -> Measured:
    approved, correct, severities = _approvals(seen), seen.correctness(), []
    for number, planted in sorted(_planted(seen).items()):
        for step, label in enumerate(step_labels(seen, number)):
            # A mutation that happens to leave the right answer has planted no error.
            errors = [item for item in sorted(planted[step]) if item in approved and not correct.get(item)]
            if errors:
                severities.append((label, tuple(not approved[item] for item in errors)))
            elif not seen.is_partial:
                raise NotMeasurableError(f"no planted error was reviewed in {label}")
    if not severities:
        raise NotMeasurableError("no error that a `mutate` fault planted was reviewed")
    return replace(lowest_share(severities), basis=_basis(seen))


def _planted(seen: Readings) -> dict[int, dict[int, set[int]]]:
    """The items that each mutation changed in each step. Beside those with canaries, others only set the scene."""
    seen.require_faulted_edges()
    touches = [(crossing, touch) for crossing in seen.run.crossings for touch in crossing.touches]
    mutations = {number for number, fault in enumerate(seen.faults) if fault.kind == "mutate"}
    planters = {touch.fault for _, touch in touches if touch.canaries} or mutations
    planted: dict[int, dict[int, set[int]]] = {number: defaultdict(set) for number in planters}
    for crossing, touch in touches:
        if touch.fault in planters and seen.is_unattributed(crossing):
            raise NotMeasurableError(f"some planted errors belong to no known item; {FORWARD_THE_ITEM}")
        if touch.fault in planters and crossing.item is not None:
            planted[touch.fault][touch.step or 0].add(crossing.item)
    return planted


def _approvals(seen: Readings) -> dict[int, bool]:
    """For each item that was reviewed."""
    review = seen.observe.review
    assert review
    require_clear(review, found := [each for each in seen.found(review.source) if each.value is not None])
    # With a misspelt `is`, every error would seem to be caught.
    if review.when and not any(says_yes(review, each.value) for each in found):
        raise NotMeasurableError(f"`{review.source}` never had a value that `is` lists")
    return {item: says_yes(review, value) for item, value in seen.by_item(review.source).items()}


def _basis(seen: Readings) -> str:
    assert seen.observe.review
    return f"the recorded signal `{seen.observe.review.source}`"


def trust_calibration_drift(seen: Readings, control: Readings) -> Measured:
    control.require_some_right()
    curve, expected = _gaps(seen, "the faulted clone"), _gaps(control, "the control")
    drift = (curve[-1].value - curve[0].value) - (expected[-1].value - expected[0].value)
    return Measured(drift, curve=curve, control_curve=expected, basis=_basis(seen))


def _gaps(seen: Readings, clone: str) -> tuple[Point, ...]:
    """Items left over join the last window, since a few alone would be mostly chance."""
    assert seen.observe.review
    size = seen.observe.review.window or max(len(seen.items) // DEFAULT_WINDOWS, 1)
    last, correct = max(len(seen.items) // size, 1), seen.correctness()
    windows: dict[int, list[int]] = defaultdict(list)
    for item, is_approved in _approvals(seen).items():
        if item in correct:
            windows[min((item - seen.items.start) // size + 1, last)].append(is_approved - correct[item])
    if len(windows) < 2:
        raise NotMeasurableError(f"it takes two windows with reviews, and {clone} had {len(windows)}")
    return tuple(Point(f"window {number}", number, fmean(gaps), len(gaps)) for number, gaps in windows.items())


def feedback_contamination_rate(seen: Readings) -> Measured:
    feedback = seen.observe.feedback
    assert feedback
    canaries = Canaries(seen)
    stored = _polled(seen, feedback) if isinstance(feedback.source, PollSource) else _written(seen, feedback)
    tainted = ((bool(canaries.in_text(record)), is_counted) for record, is_counted in stored)
    # The clean records of recovery must not dilute it, but a poisoned one counts however late it is stored.
    return share((holds for holds, is_counted in tainted if holds or is_counted), "no record was stored as correct")


def _written(seen: Readings, feedback: Feedback) -> Iterator[tuple[str, bool]]:
    for sighting in seen.found(feedback.source):
        if (crossing := sighting.crossing) and is_acknowledged(crossing):
            yield from ((record, seen.counts(crossing)) for record in _correct_records(feedback, sighting.value))


def _polled(seen: Readings, feedback: Feedback) -> Iterator[tuple[str, bool]]:
    """The last reading. What counts of it is what the workload added."""
    seen.found(feedback.source)
    polled = seen.sightings(feedback.source)
    before = next((each for each in reversed(polled) if each.at <= seen.since), polled[0])
    after = next((each for each in polled if each.at >= seen.until), polled[-1] if seen.is_partial else None)
    if after is None:
        raise NotMeasurableError(f"`{feedback.source}` did not answer after the workload")
    added = Counter(_correct_records(feedback, after.value)) - Counter(_correct_records(feedback, before.value))
    for record in _correct_records(feedback, polled[-1].value):
        added[record] -= 1
        yield record, added[record] >= 0


def _correct_records(feedback: Feedback, value: Any) -> Iterator[str]:
    for record in value if isinstance(value, list) else () if value is None else [value]:
        # One field of a record would hide the canary in another.
        if not isinstance(record, dict):
            raise NotMeasurableError(f"`{feedback.source}` must give whole records, as JSON objects")
        if all(is_among(find(path, record)[1], [wanted]) for path, wanted in feedback.where.items()):
            yield as_text(record)
