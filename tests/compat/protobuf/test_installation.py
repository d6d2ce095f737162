"""Where grpcio-tools cannot be installed, a protoc on PATH does its work."""

import sys
from pathlib import Path

import pytest

from envclone import InputError, check_compat
from envclone.compat.protobuf import installation, protoc
from tests.compat.protobuf.protos import proto3
from tests.support.tools import require_tool


def stamped(kind):
    return proto3(
        f'import "google/protobuf/timestamp.proto"; message M {{ {kind} n = 1; google.protobuf.Timestamp t = 2; }}'
    )


@pytest.fixture(autouse=True)
def without_grpcio_tools(monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc_tools", None)
    installation.find_protoc.cache_clear()
    yield
    installation.find_protoc.cache_clear()


@pytest.mark.soak
def test_the_program_decides_refuses_and_is_stopped_as_the_module_is(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(require_tool("protoc")).parent))
    assert check_compat(stamped("int32"), stamped("int64"), "protobuf").verdict == "compatible"
    assert check_compat(stamped("int64"), stamped("int32"), "protobuf").verdict == "incompatible"
    with pytest.raises(InputError, match="Absent"):
        check_compat(stamped("Absent"), stamped("int32"), "protobuf")
    monkeypatch.setattr(protoc, "MOST_SECONDS", 0.00001)
    assert "protoc passed its limit" in check_compat(stamped("bool"), stamped("bool"), "protobuf").reasons[0]


@pytest.mark.parametrize(("first", "advice"), [((3, 0), "brew install protobuf"), ((4, 0), "'envclone[protobuf]'")])
def test_with_neither_the_verdict_is_unknown_and_says_what_to_install(monkeypatch, tmp_path, first, advice):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(installation, "FIRST_PYTHON_WITHOUT", first)
    result = check_compat(stamped("int32"), stamped("int32"), "protobuf")
    assert result.verdict == "unknown"
    assert advice in result.reasons[0]
