import tracemalloc
from array import array

import pytest

from envclone.clones.redaction import Redactor
from envclone.graph.plan import FaultPlan
from envclone.ledger.details import read_details
from envclone.ledger.home import Home
from envclone.model.errors import CloneError
from envclone.model.fault import parse_fault
from envclone.trials.details import gathering
from envclone.trials.details.tails import BYTES_OF_ALL, BYTES_OF_ONE, READ_PER_KEPT, tails_of
from envclone.trials.details.timeline import timeline_of
from envclone.trials.details.wording import fault_words
from envclone.trials.samples import Outcome, Samples, Stretch


def steady(count, rate, start=1000.0):
    samples = Samples()
    samples.due = array("d", (start + number / rate for number in range(count)))
    samples.latency, samples.outcomes = array("d", [0.01]) * count, bytearray([Outcome.OK]) * count
    return samples


def test_each_answered_pass_is_in_the_bucket_in_which_it_was_due():
    workload = steady(100, 50)
    workload.outcomes[5:8] = Outcome.FAILED, Outcome.TIMED_OUT, Outcome.PENDING
    workload.latency[6] = 9
    # Recovery goes on from a copy of the workload's last passes, which must not count twice.
    stretches = [Stretch("baseline", steady(10, 50, 999.8), 0), Stretch("workload", workload, 0)]
    line = timeline_of([*stretches, Stretch("recovery", steady(15, 50, 1001.8), 10)], 1000, 50)
    assert (line.start, line.width) == (-0.2, 0.1)
    assert line.series["requests"] == (5, 5, 5, 4, *[5] * 19)
    assert (line.series["failed"][2:5], line.series["max"][2:5]) == ((0, 2, 0), (0.01, 9, 0.01))


def test_a_million_passes_make_few_buckets_in_little_memory():
    samples = steady(1_000_000, 5000)
    tracemalloc.start()
    try:
        line = timeline_of([Stretch("workload", samples, 0)], 1000, 5000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (sum(line.series["requests"]), len(line.series["requests"]) <= 200, peak < 1 << 20) == (10**6, True, True)


FAULTS = {
    "in their units": ({"kind": "latency", "delay": "2s", "jitter": "5ms"}, "delay 2s, jitter 5ms"),
    "a rate": ({"kind": "throttle", "rate": "5/s"}, "rate 5/s"),
    "no body": ({"kind": "respond", "status": 200, "json": {"token": "abc"}}, "status 200"),
}


@pytest.mark.parametrize(("written", "words"), FAULTS.values(), ids=FAULTS)
def test_a_faults_settings_in_words(written, words):
    spec = parse_fault({"target": "a -> b", **written})
    assert fault_words(FaultPlan(spec.kind, "a -> b", spec.fault, first=2)) == f"{words}, first 2"


SECRET = "hunter2-hunter2"
LOGS = {
    "colours cannot hide a secret": (f"a \x1b[1m{SECRET[:4]}\x1b[0m{SECRET[4:]}\r\n", ("a ***",)),
    "a line is masked before it is shortened": ("x" * 495 + SECRET + "y" * 9 + "\n", ("x" * 495 + "***yy…",)),
    "the line that the tail cuts is dropped": (
        SECRET + "x" * (BYTES_OF_ONE * READ_PER_KEPT - 15) + "\nlast\n",
        ("last",),
    ),
    "so is one that is still being written": (f"first\n{SECRET[:9]}", ("first",)),
    "repeats are folded": (
        "09:00:01 500\n09:00:02.5 200\n09:00:03.1 200\n",
        ("09:00:01 500", "09:00:03.1 200  [2 times]"),
    ),
    "only the last lines are kept": ("".join(f"{n}\n" for n in range(99)), tuple(map(str, range(49, 99)))),
}


@pytest.mark.parametrize(("text", "lines"), LOGS.values(), ids=LOGS)
def test_the_tail_of_a_log(tmp_path, text, lines):
    (tmp_path / "log").write_text(text)
    (tail,) = tails_of({"a": tmp_path / "log", "never started": tmp_path / "none"}, Redactor([SECRET]))
    assert tail.lines == lines


def test_many_logs_share_one_budget(tmp_path):
    (tmp_path / "log").write_text("".join(f"{number:400}\n" for number in range(100)))
    tails = tails_of(dict.fromkeys(map(str, range(60)), tmp_path / "log"), str)
    assert all(tail.lines for tail in tails)
    assert sum(len(line) for tail in tails for line in tail.lines) <= BYTES_OF_ALL


@pytest.mark.parametrize("step", ["timeline_of", "write_details"])
def test_a_failure_with_the_details_leaves_the_verdict(project, home, monkeypatch, step):
    def fail(*arguments):
        raise CloneError(SECRET)

    monkeypatch.setattr(gathering, step, fail)
    project.service("web")
    result = project.trial(workload={"target": "web.api", "count": 3})
    assert [(each.id, each.verdict) for each in project.load().journal()] == [(result.id, "held")]
    details = read_details(Home(home), result.id)
    assert details is None if step == "write_details" else details.failure == "CloneError"
