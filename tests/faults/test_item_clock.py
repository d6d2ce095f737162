import re

import pytest

from envclone.faults.item_clock import PHASES, ItemClock, pass_of, traceparent


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("index", [0, 9, 2**32 - 1])
def test_the_header_is_valid_and_names_its_pass_after_a_service_has_passed_it_on(phase, index):
    header = traceparent(phase, index, seed=7)
    assert re.fullmatch("00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-01", header)
    passed_on = f"00-{header.split('-')[1]}-{'ab' * 8}-00"
    assert pass_of(header) == pass_of(passed_on.encode()) == (phase, index)


def test_each_pass_of_each_seed_is_a_trace_of_its_own():
    ids = {traceparent(phase, n, seed).split("-")[1] for phase in PHASES for n in range(50) for seed in range(4)}
    assert len(ids) == len(PHASES) * 200


@pytest.mark.parametrize("header", [None, "", b"\xff", f"00-{'1' * 32}-{'2' * 16}-01", "00-e7c10ce0-1-01"])
def test_any_other_header_names_nothing(header):
    assert pass_of(header) is None


def test_only_the_workload_moves_the_clock_and_never_back():
    clock, passes = ItemClock(), [("baseline", 30), ("workload", 5), ("workload", 2), ("poll", 90), ("recovery", 70)]
    assert [clock.note(traceparent(*each, 1)) for each in passes] == [None, 5, 2, None, None]
    assert clock.latest == 5
