import pytest

from envclone import InputError
from envclone.api.reading import sound_project
from envclone.graph.colours import added_colour, faulted, kind_colour
from envclone.graph.storage import stores_data
from tests.policy.rig import GREEN, RED, planned

CASES = {
    "no faults, no colour": ([], None, []),
    "a green kind": (["restart db"], "green", ["db"]),
    "one of several replicas": (["kill stock/1"], "green", ["stock"]),
    "every replica, one by one": (["kill stock/1", "pause stock/2"], "yellow", ["stock"]),
    "an edge to one of several": (["reset web -> stock/1"], "green", ["stock"]),
    "an edge to the only one": (["reset stock -> db/1"], "yellow", ["db"]),
    "an edge to the last one": (["reset web -> stock/1", "kill stock/2"], "yellow", ["stock"]),
    "the only replica": (["kill web/1"], "yellow", ["web"]),
    "a kill of what stores data": (["kill db/1"], "red", ["db"]),
    "a pause of what stores data": (["pause db"], "yellow", ["db"]),
    "a red kind": (["revoke web -> stock"], "red", ["stock"]),
    "a label, even with a green kind": (["restart region=eu"], "red", ["web"]),
    "a label as caller": (["reset region=eu -> stock"], "red", ["stock"]),
    "a label as callee": (["reset workload -> region=eu"], "red", ["web"]),
    "any caller breaks one service": (["reset any -> db"], "yellow", ["db"]),
    "any callee breaks them all": (["reset workload -> any"], "yellow", ["db", "stock", "web"]),
    "the worst fault counts": (["restart web", "kill db", "reset stock -> db"], "red", ["db", "web"]),
}


@pytest.mark.parametrize(("faults", "colour", "services"), CASES.values(), ids=CASES.keys())
def test_colour_and_blast_radius(shop, faults, colour, services):
    plan = planned(shop, *(dict(zip(("kind", "target"), fault.split(" ", 1), strict=True)) for fault in faults))
    assert (plan.severity, faulted(plan.faults)) == (colour, services)


def test_a_live_fault_that_takes_the_last_replica_is_on_the_whole_service(shop):
    def colour(fault, *beside):
        plan = planned(shop, *(dict(zip(("kind", "target"), f.split(" ", 1), strict=True)) for f in (fault, *beside)))
        return added_colour(plan.faults[0], plan.faults[1:], plan.constellation)

    shop.service("db", run={"replicas": 2, "env": {"FOLDER": "${self.data}"}})
    assert colour("kill db/1", "kill stock/1", "kill stock/2") == "green"
    assert colour("kill db/1", "revoke stock -> db/2") == "red"
    assert colour("pause db/1", "kill db/2") == "red"
    assert colour("pause db/1", "kill db") == "yellow"


def test_an_edge_between_two_replicas_is_green_if_either_has_a_spare(project):
    project.write("compose.yaml", {"services": {"web": {"image": "a", "scale": 2}, "api": {"image": "a"}}})
    keys = {"workload": {"target": "web.80"}}
    faults = [{"kind": "reset", "target": f"web/{number} -> api/1"} for number in (1, 2)]
    assert planned(project, faults[0], **keys).severity == "green"
    assert planned(project, *faults, **keys).severity == "yellow"


def test_a_rotated_secret_breaks_an_owner_that_starts_nothing(shop):
    shop.write("contracts/keys.yaml", {"service": "keys", "provides": {"key": {"aws": "secretsmanager:secret"}}})
    assert faulted(planned(shop, {"kind": "rotate", "target": "keys"}, root=["keys"]).faults) == ["keys"]


def test_severity_raises_but_never_lowers(shop):
    raised = planned(shop, GREEN, severity="red")
    assert (raised.severity, raised.fault_colour) == ("red", "green")
    with pytest.raises(InputError, match=r"it.yaml:\d+: severity: 'yellow' cannot lower .* kill on db is red"):
        planned(shop, RED, severity="yellow")


def test_a_kind_with_an_unknown_colour_is_red():
    assert kind_colour(type("Odd", (), {"colour": "amber"})) == "red"


def test_what_stores_data(project):
    stores = {
        "pg": {"image": "postgres:16"},
        "kafka": {"image": "confluentinc/cp-kafka:7"},
        "sql": {"image": "registry.test/mssql/server:2022"},
        "volume": {"image": "app", "volumes": ["kept:/srv"]},
        "bind": {"image": "app", "volumes": ["./files:/var/lib/app"]},
        "program": {"image": "app", "command": ["sh", "-c", "sleep 1; exec /usr/bin/redis-server"]},
        "port": {"image": "app", "expose": [5432]},
    }
    others = {
        "plain": {"image": "nginx"},
        "client": {"image": "app", "command": "app --cache redis://cache"},
        "console": {"image": "mongo-express"},
        "source": {"image": "app", "volumes": ["./files:/app", "/app/node_modules", "kept:/srv:ro"]},
    }
    project.write("files/a", "")
    project.write("compose.yaml", {"services": stores | others, "volumes": {"kept": {}}})
    contracts = sound_project(project.root)[0].contracts
    assert {name for name, contract in contracts.items() if stores_data(contract)} == set(stores)
