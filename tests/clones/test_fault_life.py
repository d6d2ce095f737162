"""The keeper's handling of faults that fail, hang, or are never lifted."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from envclone.clones.fault_state import FaultState
from envclone.clones.keeper.fault_life import FaultLife
from envclone.clones.keeper.faults import MOST_AT_ONCE, MOST_REMEMBERED, Faults
from envclone.clones.keeper.hubs import LocalHub
from envclone.faults.error import Error
from envclone.faults.kill import Kill
from envclone.graph.plan import FaultPlan, Plan
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, InputError

ERROR = FaultPlan("error", "a -> b", Error(), edges=frozenset({("a", "b.api")}))


def faults_in(home):
    plan = Plan(home, "it", "process", (), (), {}, 60)
    return Faults(SimpleNamespace(hub=LocalHub(plan), replicas={}, redact=str), plan, Home(home), "0" * 12)


class Scripted:
    outlives_clone = heals_itself = False

    def __init__(self, **flaws):
        self.flaws, self.done = flaws, []

    def __getattr__(self, name):
        async def step():
            self.done.append(name)
            if self.flaws.get(name) == "hangs":
                await asyncio.Event().wait()
            elif name in self.flaws:
                raise OSError(self.flaws[name])

        return step


FLAWS = {
    "none": ({}, "ended", None),
    "applying fails": ({"apply": "no hunter2"}, "failed", "failed: no ***"),
    "applying hangs": ({"apply": "hangs"}, "failed", "failed: it was given up after 50ms"),
    "it fails while in force": ({"watch": "broke"}, "failed", "failed: broke"),
    "undoing fails": ({"undo": "busy"}, "stuck", "could not be lifted: busy"),
    "undoing hangs": ({"undo": "hangs"}, "stuck", "could not be lifted: it was given up after 50ms"),
}


@pytest.mark.parametrize(("flaws", "phase", "failure"), FLAWS.values(), ids=FLAWS.keys())
def test_a_fault_is_undone_once_and_says_what_went_wrong(flaws, phase, failure):
    async def live():
        life = FaultLife("1", ERROR, effect, state, Scripted(), lambda text: text.replace("hunter2", "***"), 0.05)
        await life.ready(under_load=False)
        life.lift(hurry=False)
        await life.task

    effect, state = Scripted(**flaws), FaultState()
    asyncio.run(live())
    assert (state.phase, state.failure, effect.done.count("undo")) == (phase, failure, 1)


def test_a_trials_fault_expires_when_nobody_lifts_it(home):
    async def forsake():
        faults = faults_in(home)
        ids, origin = await faults.add([ERROR], 0, 0.05)
        async with asyncio.timeout(30):
            while not (await faults.entries(ids))[0].state.ended:
                await asyncio.sleep(0.01)
        assert time.monotonic() - origin >= 0.05
        return await faults.lift(ids, False, None)

    assert "expired after 50ms" in asyncio.run(forsake())[0].failure


@pytest.mark.soak
def test_a_trial_whose_fault_expired_does_not_hold(project, monkeypatch):
    project.service("web")
    monkeypatch.setattr("envclone.trials.exercise.expiry_seconds", lambda plan: 0.2)
    faults = [{"kind": "latency", "target": "workload -> web", "delay": "1ms"}]
    result = project.trial(workload={"target": "web.api", "count": 40}, faults=faults)
    assert result.verdict == "invalid"
    assert "the fault latency on workload -> web expired after 200ms" in result.reason


@pytest.mark.parametrize("commands", [{"run": "exit 3"}, {"run": "true", "undo": "exit 3"}], ids=["run", "undo"])
def test_a_trial_whose_fault_failed_is_invalid(project, commands):
    project.service("web")
    fault = {"kind": "command", "target": "web", **commands}
    result = project.trial(workload={"command": "true"}, expect=["exit == 0"], faults=[fault])
    assert (result.verdict, result.reason[:24]) == ("invalid", "the fault command on web")


def test_none_begins_if_one_cannot(home):
    async def add():
        faults = faults_in(home)
        with pytest.raises(CloneError, match="gone/1, which is not running"):
            await faults.add([ERROR, FaultPlan("kill", "gone", Kill(), instances=(("gone", 1),))], 0, None)
        return await faults.entries(None)

    assert asyncio.run(add()) == []


def test_thousands_of_faults_take_bounded_memory(home):
    async def churn():
        faults = faults_in(home)
        for _ in range(10):
            await faults.add([ERROR] * MOST_AT_ONCE, 0, None)
            with pytest.raises(InputError, match="at once"):
                await faults.add([ERROR], 0, None)
            await faults.lift_all()
        assert await faults.lift(["1"], False, None) == []
        return len(await faults.entries(None)), len(asyncio.all_tasks())

    assert asyncio.run(churn()) == (MOST_REMEMBERED, 1)
