"""The settings of edge faults, as users write them."""

import pytest

from envclone.faults.bandwidth import Bandwidth
from envclone.faults.cut_stream import CutStream
from envclone.faults.respond import Respond
from envclone.faults.revoke import Revoke
from envclone.faults.slice import Slice
from envclone.faults.throttle import Throttle
from envclone.faults.truncate import Truncate
from envclone.model.fault import parse_fault

GOOD = [
    ("bandwidth", {"rate": "100KB/s"}, Bandwidth(100_000)),
    ("bandwidth", {"rate": "1.5 KiB/s"}, Bandwidth(1536)),
    ("bandwidth", {"rate": "8Mbit/s"}, Bandwidth(1_000_000)),
    ("slice", {}, Slice()),
    ("slice", {"size": 4, "delay": "5ms"}, Slice(4, 0.005)),
    ("truncate", {"bytes": 0}, Truncate(0)),
    ("truncate", {"bytes": "2KB"}, Truncate(2000)),
    ("throttle", {}, Throttle()),
    ("throttle", {"rate": "30/m"}, Throttle(0.5)),
    ("respond", {"json": {"stock": [0, None]}}, Respond(200, '{"stock": [0, null]}')),
    ("respond", {"status": "302", "json": False}, Respond(302, "false")),
    ("respond", {"status": "not_found"}, Respond("NOT_FOUND")),
    ("cut-stream", {"events": 0, "ending": "silent"}, CutStream(0, "silent")),
    ("revoke", {"status": 401}, Revoke(401)),
]
BAD = [
    ("bandwidth", {"rate": "100/s"}, "is not a speed"),
    ("bandwidth", {"rate": "0KB/s"}, "is not a speed"),
    ("bandwidth", {"rate": "10Mb/s"}, "8Mbit/s"),
    ("slice", {"size": 0}, "cannot be empty"),
    ("slice", {"delay": 0}, "no time at all"),
    ("truncate", {"bytes": -1}, "is not a size"),
    ("truncate", {"bytes": 1.5}, "is not a size"),
    ("truncate", {"bytes": True}, "is not a size"),
    ("throttle", {"rate": "1KB/s"}, "is not a rate"),
    ("respond", {"status": 101}, "from 200 to 599"),
    ("respond", {"json": float("nan")}, "finite numbers"),
    ("respond", {"json": "x" * (1 << 20)}, "the limit is 1 MiB"),
    ("error", {"cause": "overlaod"}, "did you mean 'overload'"),
    ("error", {"cause": "overload", "status": 500}, "the status is the API's own"),
    ("mutate", {"path": "score"}, "is not a JSON path"),
    ("mutate", {"path": "$[?@.a > 1]"}, "only be one == or !="),
    ("mutate", {"path": "$", "op": "delete"}, "whole body"),
    ("mutate", {"path": "$.a", "op": "scale"}, "needs as its `value` a number"),
    ("mutate", {"path": "$.a", "op": "scale", "value": True}, "needs as its `value` a number"),
    ("mutate", {"path": "$.a", "op": "add", "value": 10**400}, "too large"),
    ("mutate", {"path": "$.a", "op": "noise", "value": -1}, "0 or more"),
    ("mutate", {"path": "$.a", "op": "swap", "value": ["a", "a"]}, "different values"),
    ("mutate", {"path": "$.a", "op": "freeze", "value": 1}, "takes no value"),
    ("mutate", {"path": "$.a", "value": 1, "of": 2}, "is for op: add and op: noise"),
    ("mutate", {"path": "$.a", "op": "add", "value": 1, "of": {"a": "x"}}, "mapping of numbers"),
    ("cut-stream", {"ending": "silnet"}, "did you mean 'silent'"),
    ("revoke", {"status": 500}, "401"),
]


@pytest.mark.parametrize(("kind", "settings", "fault"), GOOD, ids=[repr(case[2]) for case in GOOD])
def test_settings_are_read(kind, settings, fault):
    assert parse_fault({"kind": kind, "target": "a -> b", **settings}).fault == fault


@pytest.mark.parametrize(("kind", "settings", "message"), BAD, ids=[case[0] for case in BAD])
def test_a_wrong_setting_is_explained(kind, settings, message):
    with pytest.raises(ValueError, match=message):
        parse_fault({"kind": kind, "target": "a -> b", **settings})
