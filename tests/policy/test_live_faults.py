import json

import pytest

from envclone import PolicyError
from tests.policy.rig import CODE, at_terminal, set_policy


def test_faults_on_a_live_clone_pass_the_gates(shop):
    def refused(kind, target, **settings):
        with pytest.raises(PolicyError) as raised, clone.fault(kind, target, **settings):
            pass
        return str(raised.value)

    with shop.clone("web") as clone:
        set_policy(shop, limits={"duration": "2m", "services": 1}, notify={"command": "cat > notice.json"})
        assert "limits.duration" in refused("reset", "web -> stock", duration="3m")
        with clone.fault("reset", "web -> stock"):
            notice = json.loads((shop.root / "notice.json").read_text())
            assert (notice["clone"], notice["faults"][0]["seconds"]) == (clone.name, 120)
            assert "would break 2 services (db, stock)" in refused("pause", "db")
        with clone.fault("pause", "db") as fault:
            assert fault.fired == 1

        set_policy(shop, ladder=True)
        with clone.fault("pause", "stock/1"):
            assert "pause on stock/2 is yellow" in refused("pause", "stock/2")

        set_policy(shop, blackout="Mon-Sun", preflight={"ask": "Sure?"})
        assert "blackout" in refused("pause", "db", answers={"Sure?": "yes"})
        assert "nobody has answered" in refused("pause", "db")


@pytest.mark.soak
def test_a_live_fault_is_approved_for_that_clone_and_those_settings(shop):
    set_policy(shop, approve="red")
    for name in ("one", "two"):
        shop.run("up", "db", "--name", name)
    assert "approve --fault one kill db" in shop.run("fault", "add", "one", "kill", "db", code=4).stderr
    shown = at_terminal(shop, "approve", "--fault", "one", "kill", "db", "duration=1m", types=["y\n"])
    rest = ("kill", "db", "--code", CODE.search(shown)[0])
    assert "something else" in shop.run("fault", "add", "two", *rest, "duration=1m", code=4).stderr
    assert "something else" in shop.run("fault", "add", "one", *rest, "duration=2m", code=4).stderr
    shop.run("fault", "add", "one", *rest, "duration=60s")
    assert "has been used" in shop.run("fault", "add", "one", *rest, "duration=1m", code=4).stderr


@pytest.mark.soak
def test_simultaneous_faults_do_not_pass_the_cap(shop):
    set_policy(shop, limits={"services": 1}, preflight={"command": "sleep 1"})
    shop.run("up", "web", "--name", "one")
    racers = [shop.start("fault", "add", "one", "pause", service) for service in ("web", "stock", "db")]
    said = "".join(racer.communicate()[1] for racer in racers)
    assert sorted(racer.returncode for racer in racers) == [0, 4, 4], said
