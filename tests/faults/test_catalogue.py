from dataclasses import MISSING, fields
from pathlib import Path
from random import Random
from typing import get_type_hints

import pytest

from envclone.faults import catalogue, settings
from envclone.faults.catalogue import KINDS
from envclone.faults.edge import EdgeFault, Exchange, Moment
from envclone.faults.latency import Latency
from envclone.faults.service import ServiceFault


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS.keys())
def test_a_kind_is_a_frozen_value_whose_settings_the_loader_can_read(kind):
    hints = get_type_hints(kind, include_extras=True)
    assert all(hints[field.name] in vars(settings).values() for field in fields(kind))
    assert kind.__dataclass_params__.frozen
    assert isinstance(kind, EdgeFault) != isinstance(kind, ServiceFault)


def test_no_file_of_a_kind_is_left_out_of_the_catalogue():
    files = Path(catalogue.__file__).parent.glob("*.py")
    of_kinds = {file.stem for file in files if any(f"def {name}(" in file.read_text() for name in ("decide", "heal"))}
    assert of_kinds - {"edge", "service", "plugin", "foreign", "slowness"} == {name.replace("-", "_") for name in KINDS}


def test_only_faults_on_requests_need_http():
    on_requests = {"error", "throttle", "respond", "revoke", "duplicate", "lose-reply", "cut-stream"}
    on_requests |= {"slow-stream", "mutate"}
    assert {name for name, kind in KINDS.items() if getattr(kind, "needs_http", False)} == on_requests


def test_only_dns_needs_names_and_it_alone_acts_on_lookups():
    on_edges = {
        name: kind(*(1 for field in fields(kind) if field.default is MISSING))
        for name, kind in KINDS.items()
        if isinstance(kind, EdgeFault)
    }
    lookup = Exchange((), Moment.RESOLVING)
    assert {name for name, fault in on_edges.items() if fault.needs_names} == {"dns"}
    assert {name for name, fault in on_edges.items() if fault.decide(lookup, Random(1))} == {"dns"}


def test_jitter_goes_both_ways_and_never_below_zero():
    rng = Random(1)
    delays = [Latency(1, jitter=2).decide(Exchange(()), rng).seconds for _ in range(200)]
    assert min(delays) == 0
    assert 2.5 < max(delays) <= 3
