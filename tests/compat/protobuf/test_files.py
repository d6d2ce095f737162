"""Finding, reading and compiling a side's files."""

import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from threading import Timer

import pytest

from envclone.compat.check import check_compat, validate_schema
from envclone.compat.protobuf import protoc
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.protobuf.protos import edition, proto3
from tests.support.leaks import eventually, is_alive

needs_grpcio_tools = pytest.mark.skipif(not find_spec("grpc_tools"), reason="this Python uses the protoc on PATH")
MONEY = proto3("message Money { int64 cents = 1; }")
PLAIN = proto3("message Order { Money total = 1; } message Money { int32 cents = 1; }")


def order(*imports):
    return proto3("".join(f'import "{name}";' for name in imports) + "\nmessage Order { Money total = 1; }")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


# The files, and the one that is named.
LAYOUTS = {
    "beside": ({"o.proto": order("money.proto"), "money.proto": MONEY}, "o.proto"),
    "from above": ({"a/v1/o.proto": order("b/money.proto"), "b/money.proto": MONEY}, "a/v1/o.proto"),
    "a folder": ({"a/o.proto": order("b/money.proto"), "b/money.proto": MONEY}, "."),
    "two roots": ({"src/o.proto": order("b/money.proto"), "vendor/b/money.proto": MONEY}, "."),
    "a folder's root comes first": (
        {"a/o.proto": order("money.proto"), "money.proto": MONEY, "a/money.proto": proto3("", "other")},
        ".",
    ),
    "under two names": (
        {"a/o.proto": order("money.proto"), "a/money.proto": MONEY, "n.proto": proto3('import "a/money.proto";')},
        ".",
    ),
    "only a public import": (
        {"all.proto": proto3('import public "o.proto";'), "o.proto": order("money.proto"), "money.proto": MONEY},
        "all.proto",
    ),
    "accents": ({"o é.proto": order("é é/money.proto"), "é é/money.proto": MONEY}, "o é.proto"),
    "UTF-16": (
        {"o.proto": order("money.proto"), "money.proto": MONEY.replace("\n", "\r\n").encode("utf-16")},
        "o.proto",
    ),
    "an import in a comment": (
        {"o.proto": '// import "no.proto";\r' + order("money.proto"), "money.proto": MONEY},
        ".",
    ),
}


@pytest.mark.parametrize(("files", "named"), LAYOUTS.values(), ids=LAYOUTS.keys())
def test_imports_are_found(tmp_path, files, named):
    [reason] = check_compat(write(tmp_path / "my protös", files) / named, PLAIN).reasons
    assert "money.proto:3)" in reason


def test_the_fingerprint_covers_imports(tmp_path):
    def fingerprint(name, money):
        side = Side(write(tmp_path / name, {"o.proto": order("money.proto"), "money.proto": money}) / "o.proto")
        validate_schema(side)
        return side.fingerprint()

    assert fingerprint("a", MONEY) == fingerprint("b", MONEY) != fingerprint("c", MONEY.replace("64", "32"))


def test_imports_that_give_only_options_may_be_missing():
    text = proto3("""import "google/api/annotations.proto"; import "company/options.proto";
    option (company.file) = { note: "];" list: [1, 2] };
    service S { rpc Get(M) returns (M) { option (google.api.http) = { get: "/v1/{name=a/*}" }; } }
    message M {
      int32 a = 1 [(company.x) = 1, deprecated = true, (company.y).z = {
        in: [1, 2]
      }];
      int64 b = 2 [(company.x) = 1, (company.w) = "a,b"];
    }""")
    result = check_compat(text, text.replace("int64 b", "int32 b"))
    assert "(the left schema:10)" in result.reasons[0]
    assert "'google/api/annotations.proto' was not found" in result.warnings[0]


def test_an_option_import_of_edition_2024():
    options = 'import "google/protobuf/descriptor.proto"; extend google.protobuf.FileOptions { int32 x = 5000; }'
    files = {
        "a.proto": edition('import option "o.proto"; option (x) = 1; message M {}', 2024),
        "o.proto": proto3(options),
    }
    assert check_compat(files, files).verdict == "compatible"


def test_a_missing_published_type_is_unknown(tmp_path):
    text = proto3('import "google/type/money.proto"; message M { google.type.Money m = 1; }')
    result = check_compat(write(tmp_path, {"m.proto": text}) / "m.proto", PLAIN)
    assert result.verdict == "unknown"
    assert "m.proto:3: the import 'google/type/money.proto' was not found" in result.reasons[0]


MISTAKES = {
    "syntax": ({"o.proto": proto3("message M {\nint32 a = ;\n}")}, r"o\.proto:4: Expected field number"),
    "in an import": (
        {"o.proto": order("m.proto"), "m.proto": MONEY.replace("64", "65")},
        r'm\.proto:3: "int65" is not',
    ),
    "a missing import": ({"o.proto": order("m.proto")}, r"o\.proto:3: the import 'm\.proto' was not found"),
    "a cycle": ({"o.proto": order("m.proto"), "m.proto": proto3('import "o.proto";')}, r"o\.proto -> \S+m\.proto"),
}


@pytest.mark.parametrize(("files", "message"), MISTAKES.values(), ids=MISTAKES.keys())
def test_a_mistake_is_one_problem_and_leaves_no_trace(tmp_path, monkeypatch, capfd, files, message):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with pytest.raises(InputError, match=message) as error:
        check_compat(write(tmp_path, files) / "o.proto", PLAIN)
    assert len(error.value.problems) == 1
    assert (list(scratch.iterdir()), *capfd.readouterr()) == ([], "", "")


@pytest.mark.parametrize("given", [{}, {"a.proto": 1}, 7, None])
def test_what_is_not_text_is_bad_input(given):
    with pytest.raises(InputError, match="protobuf is given as text"):
        check_compat(given, PLAIN, "protobuf")


def test_protoc_is_stopped_at_its_time_limit(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(protoc, "MOST_SECONDS", 0.00001)
        assert "protoc passed its limit" in check_compat(PLAIN, PLAIN).reasons[0]
    assert check_compat(PLAIN, PLAIN).verdict == "compatible"


@needs_grpcio_tools
def test_a_crash_of_protoc_is_unknown():
    validate_schema(side := Side(PLAIN))
    process = protoc._worker_of(os.getpid())._process
    process.send_signal(signal.SIGSTOP)
    Timer(0.5, process.kill).start()
    # On a slow machine it dies before it is asked, and is replaced unnoticed.
    assert check_compat(side.given, PLAIN).reasons in (("the left schema was not read: protoc crashed",), ())
    assert check_compat(PLAIN, PLAIN).verdict == "compatible"


FORKING = """
import os, sys
from envclone.compat.protobuf import protoc
protoc.compile_files({"a.proto": ""})
print(protoc._worker_of(os.getpid())._process.pid, flush=True)
if os.fork():
    os.kill(os.getpid(), 9)
sys.stdin.read()
"""


@needs_grpcio_tools
def test_protoc_ends_with_a_killed_parent_whose_fork_lives_on():
    with subprocess.Popen([sys.executable, "-c", FORKING], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        assert eventually(lambda: not is_alive(worker))


def test_threads_get_their_own_answers():
    def read_field(number):
        left, right = (proto3(f"message M {{ {kind} f{number} = 1; }}") for kind in ("int64", "int32"))
        return list(check_compat(left, right).witness["read"])

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(read_field, range(12))) == [[f"f{number}"] for number in range(12)]
