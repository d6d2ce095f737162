"""A gRPC client against a server."""

from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from envclone.compat.check import check_calls, check_compat, describes_calls
from envclone.compat.side import Side
from envclone.model.errors import InputError
from tests.compat.protobuf.protos import message_class, proto3

STOCK = proto3("""service Stock {
  rpc Get(Ask) returns (Item);
  rpc Drop(Ask) returns (Item);
}
message Ask { int32 id = 1; bytes tag = 2; }
message Item { int32 count = 1; string name = 2; }
message Event { int32 at = 1; }""")
AS_USED = proto3("""service Stock { rpc Get(Question) returns (Answer); }
message Question { int32 id = 1; }
message Answer { int32 count = 1; }""")
NO_DROP = ("rpc Drop(Ask) returns (Item);", "")
STRING_TAG = ("bytes tag", "string tag")

# The edit to the server, then the verdicts for the whole old file and for the client that uses a part.
EDITS = {
    "an unused RPC deleted": (NO_DROP, "incompatible", "compatible"),
    "an RPC renamed": (("Get", "Fetch"), "incompatible", "incompatible"),
    "the service renamed": (("Stock", "Store"), "incompatible", "incompatible"),
    "the package renamed": (("package p", "package q"), "incompatible", "incompatible"),
    "a reply streamed": (("returns (", "returns (stream "), "incompatible", "incompatible"),
    "a request streamed": (("Get(", "Get(stream "), "incompatible", "incompatible"),
    "a request widened": (("int32 id", "int64 id"), "compatible", "compatible"),
    "a reply widened": (("int32 count", "int64 count"), "incompatible", "incompatible"),
    "a reply narrowed": (("int32 count", "bool count"), "incompatible", "compatible"),
    "an unread field retyped": (("string name", "int32 name"), "incompatible", "compatible"),
    "a type renamed": (("Item", "Thing"), "compatible", "compatible"),
    "a message of no RPC retyped": (("int32 at", "string at"), "incompatible", "compatible"),
    "a message of no RPC deleted": (("message Event { int32 at = 1; }", ""), "compatible", "compatible"),
}


def calls(client, server, fragments=("", "")):
    return check_calls(Side(client, fragment=fragments[0]), Side(server, fragment=fragments[1]), False)


@pytest.mark.parametrize(("edit", "whole", "part"), EDITS.values(), ids=EDITS.keys())
def test_a_change_breaks_only_those_who_use_it(edit, whole, part):
    server = STOCK.replace(*edit)
    assert (check_compat(STOCK, server).verdict, calls(AS_USED, server).verdict) == (whole, part)


def test_a_field_that_is_read_but_no_longer_sent_is_a_warning():
    [warning] = calls(AS_USED, STOCK.replace("int32 count = 1;", "reserved 1;")).warnings
    assert "p.Answer.count: the server has removed field 1" in warning


def test_a_field_that_the_server_no_longer_reads_is_a_warning():
    [warning] = calls(AS_USED, STOCK.replace("int32 id = 1;", "")).warnings
    assert "the server has no field 1 and ignores it" in warning


def test_a_client_without_rpcs_proves_nothing():
    assert calls(proto3("message Item {}"), STOCK).verdict == "unknown"


def test_a_fragment_picks_a_service():
    both = STOCK + "service Admin { rpc Wipe(Ask) returns (Ask); }"
    assert calls(both, STOCK).witness == {"call": "/p.Admin/Wipe"}
    assert calls(both, STOCK, ("Stock", "")).verdict == "compatible"
    assert calls(both, STOCK, ("", "p.Stock")).verdict == "compatible"
    assert calls(AS_USED, both, ("", "Admin")).verdict == "incompatible"
    with pytest.raises(InputError, match=r"#Stok names no message or service; did you mean 'p\.Stock'"):
        calls(both, STOCK, ("Stok", ""))


def test_services_describe_calls_unless_a_message_is_named():
    sides = [Side(STOCK), Side(STOCK, fragment="Stock"), Side(STOCK, fragment="Event"), Side(proto3("message M {}"))]
    assert list(map(describes_calls, sides)) == [True, True, False, False]


def test_witnesses_fail_on_a_real_server():
    served = STOCK.replace(*NO_DROP).replace(*STRING_TAG)
    get = grpc.unary_unary_rpc_method_handler(lambda *_: b"", message_class(served, "p.Ask").FromString)
    with ThreadPoolExecutor(1) as threads:
        server = grpc.server(threads, [grpc.method_handlers_generic_handler("p.Stock", {"Get": get})])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
                assert channel.unary_unary("/p.Stock/Get")(b"\x08\x01", timeout=30) == b""
                for edit, code in ((NO_DROP, "UNIMPLEMENTED"), (STRING_TAG, "INTERNAL")):
                    witness = check_compat(STOCK, STOCK.replace(*edit)).witness
                    with pytest.raises(grpc.RpcError) as failure:
                        channel.unary_unary(witness["call"])(b64decode(witness.get("bytes", "")), timeout=30)
                    assert failure.value.code().name == code
        finally:
            server.stop(None).wait()
