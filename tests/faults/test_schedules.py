"""Schedules from what users write to their values."""

import json
import math
from itertools import pairwise

import pytest
from pydantic import ValidationError

from envclone.load.documents import parse_yaml
from envclone.load.validation import problems_of
from envclone.model.fault import parse_fault, schedules_of
from envclone.model.schedule_words import schedule_json, schedule_text

MUTATE = "kind: mutate, path: $.x"


def parsed(settings):
    return parse_fault(parse_yaml(f"{{target: a -> b, {settings}}}", "it.yaml")[0].data)


def schedule(settings):
    (only,) = schedules_of(parsed(settings)).values()
    return only


STAGES = {
    "steps keep the last value": (
        "kind: latency, delay: {steps: [1s, 2s, 4s], every: 10 items}",
        {0: (0, 1), 9: (0, 1), 10: (1, 2), 29: (2, 4), 999: (2, 4)},
    ),
    "a step begins on time": ("kind: latency, delay: {steps: [0, 1s, 2s, 3s], every: 100ms}", {0.3: (3, 3)}),
    "a ramp in time": (
        "kind: latency, delay: {ramp: [0, 2s], over: 30s}",
        {0: (None, 0), 15: (None, 1), 99: (None, 2)},
    ),
    "a ramp's last item has its last value": (
        "kind: error, probability: {ramp: [100%, 0%], over: 5 items}",
        {0: (None, 1), 1: (None, 0.75), 4: (None, 0)},
    ),
    "bytes stay whole": ("kind: truncate, bytes: {ramp: [0, 10], over: 3s}", {1: (None, 3), 2: (None, 7)}),
    "a square": (
        f"{MUTATE}, value: {{square: [0.4, 0.6], period: 2s}}",
        {0: (0, 0.4), 0.99: (0, 0.4), 1: (1, 0.6), 2: (0, 0.4)},
    ),
    "statuses": (
        "kind: error, status: {square: [500, UNAVAILABLE], period: 2 items}",
        {0: (0, 500), 1: (1, "UNAVAILABLE")},
    ),
    "steps of any JSON": (f"{MUTATE}, value: {{steps: [cat, 2], every: 1 item}}", {0: (0, '"cat"'), 1: (1, 2)}),
    "a mapping that looks like a schedule, as a step": (
        f"{MUTATE}, value: {{steps: [{{steps: [1]}}], every: 1s}}",
        {5: (0, '{"steps": [1]}')},
    ),
}


@pytest.mark.parametrize(("settings", "stages"), STAGES.values(), ids=STAGES)
def test_stages(settings, stages):
    assert {position: schedule(settings).at(position) for position in stages} == stages


def test_sixty_days_of_drift_are_one_percent_each():
    drift = schedule(f"{MUTATE}, op: add, value: {{ramp: [0.01, 0.6], over: 600 items, every: 10 items}}")
    assert [drift.at(item) for item in range(600)] == [(n // 10, (n // 10 + 1) / 100) for n in range(600)]


def test_a_ramp_moves_each_number_of_a_mapping():
    ramp = schedule(f"{MUTATE}, value: {{ramp: [{{a: [0, 4], b: x}}, {{a: [1, 0], b: x}}], over: 4s}}")
    assert json.loads(ramp.at(1).value) == {"a": [0.25, 3], "b": "x"}


@pytest.mark.parametrize(("first", "last"), [(60, 1), (1, 60), (4, 4)])
def test_a_chirp_switches_as_often_as_its_frequency_adds_up_to(first, last):
    chirp = schedule(f"{MUTATE}, value: {{chirp: [0, 1], period: [{first}s, {last}s], over: 2m}}")
    times = [tick / 100 for tick in range(15_000)]
    cycles = sum(0.01 / (first * (last / first) ** min(time / 120, 1)) for time in times)
    switches = sum(one != other for one, other in pairwise(chirp.at(time).value for time in times))
    assert math.isclose(switches, 2 * cycles, abs_tol=1.01)


def test_a_body_is_never_a_schedule():
    spec = parsed("kind: respond, json: {steps: [1, 2]}")
    assert (schedules_of(spec), spec.fault.json) == ({}, '{"steps": [1, 2]}')


REFUSALS = {
    "kind: latency, delay: {ramp: [0, 2s]}": "delay: 'over' is missing, as in {ramp:",
    "kind: latency, delay: {rmap: [0, 2s], over: 1s}": "did you mean 'ramp'",
    "kind: latency, delay: {over: 1s}": "exactly one of steps, ramp, square, chirp",
    "kind: latency, delay: {ramp: [0, 1s], steps: [1s], over: 1s}": "exactly one of",
    "kind: latency, delay: {ramp: 2s, over: 1s}": "delay.ramp: expected a list",
    "kind: latency, delay: {ramp: [0, 1s, 2s], over: 1s}": "expected two values",
    "kind: latency, delay: {steps: [], every: 1s}": "expected 1 to 10,000 values",
    "kind: latency, delay: {steps: [1s, 2], every: 1s}": "'2' is not a duration",
    "kind: latency, delay: {steps: [1s], every: 10}": "or count items",
    "kind: latency, delay: {steps: [1s], every: 0 items}": "a whole one from 1",
    "kind: latency, delay: {steps: [1s], every: 1.5 items}": "not a number of items",
    "kind: latency, delay: {steps: [1s], every: 1s, over: 2s}": "delay.over: it does not go with 'steps'",
    "kind: latency, delay: {ramp: [0, 1s], over: 10s, every: 2 items}": "a schedule has one clock",
    "kind: latency, delay: {ramp: [0, 1s], over: 10s, every: 3s}": "a whole number of `every`",
    "kind: latency, delay: {ramp: [0, 1s], over: 1 item}": "2 or more",
    "kind: latency, delay: {square: [0, 1s], period: 1 item}": "2 items or more",
    "kind: latency, delay: {square: [0, 1s], period: [1s, 2s]}": "expected one",
    "kind: latency, delay: {chirp: [0, 1s], period: 1s, over: 5s}": "expected two periods",
    "kind: latency, delay: {steps: [1s], every: 1s}, jitter: {steps: [1s], every: 1 item}": "share one clock",
    "kind: error, probability: {ramp: [0, 150%], over: 1s}": "'150%' is not a share",
    "kind: error, status: {ramp: [500, 503], over: 1s}": "list them as `steps`",
    "kind: error, first: {steps: [1, 2], every: 1s}": "'first' cannot follow a schedule",
    "kind: bandwidth, rate: {ramp: [1MB/s, 0B/s], over: 1s}": "0B/s",
    "kind: cpu, share: {ramp: [1, 0.1], over: 1s}": "only a fault on an edge follows a schedule",
    f"{MUTATE}, value: {{ramp: [cat, dog], over: 1s}}": "its ends must be numbers",
    f"{MUTATE}, value: {{ramp: [[1], [1, 2]], over: 1s}}": "its ends must be numbers",
    f"{MUTATE}, value: {{ramp: [1%, 60%], over: 1s}}": "write 3% as 0.03",
    f"{MUTATE}, value: {{rmap: [1, 2], over: 1s}}": "did you mean 'ramp'",
    f"{MUTATE}, value: {{step: [1, 2], every: 1s}}": "did you mean 'steps'",
    f"{MUTATE}, value: {{ramp: 2, over: 1s}}": "list",
    f"{MUTATE}, op: noise, value: {{ramp: [1, -1], over: 1s}}": "a standard deviation of 0 or more",
}


@pytest.mark.parametrize(("settings", "words"), REFUSALS.items(), ids=REFUSALS)
def test_refusal(settings, words):
    with pytest.raises(ValueError) as caught:  # noqa: PT011
        parsed(settings)
    error = caught.value
    (message,) = [each.message for each in problems_of(error, None)] if isinstance(error, ValidationError) else [error]
    assert words in str(message)


@pytest.mark.parametrize(
    "text",
    [
        "{steps: [1, 2], every: 1 item}",
        "{ramp: [0, 2], over: 30s, every: 500ms}",
        "{square: [0.4, 0.6], period: 10 items}",
        "{chirp: [0.4, 0.6], period: [60s, 1s], over: 2m}",
    ],
)
def test_it_is_shown_as_it_was_written(text):
    assert schedule_text(schedule(f"{MUTATE}, value: {text}"), str) == text


def test_many_steps_are_shortened_in_text_and_whole_in_json():
    steps = schedule(f"{MUTATE}, value: {{steps: {list(range(9))}, every: 2s}}")
    assert schedule_text(steps, str) == "{steps: [0, 1, 2, 3, ..., 8], every: 2s}"
    assert schedule_json(steps, int) == {"steps": list(range(9)), "every": 2}
