"""A model and an MCP server as third parties: reached, recorded, and replayed to the official clients."""

from contextlib import ExitStack

import pytest
from mcp import Client

from tests.clones.external.upstream import third_party
from tests.models.clients import APIS, KEY, Said
from tests.models.model_server import TEXT

FILE = "recordings/model.har"


def converse(api, stream, own_id, result="21 degrees"):
    """As do frameworks that give calls ids of their own."""
    assert api.ask(stream, tools=True, metadata={"user_id": own_id}).call[0] == "weather"
    return api.ask(stream, *api.result_of(own_id, result), tools=True)


def test_conversations_are_replayed_with_other_ids_and_can_be_broken(project, origin):
    def clients(stack, clone):
        apis = [make(clone.url("model")) for make in APIS.values()]
        return [api for api in apis if stack.enter_context(api.client)]

    third_party(project, origin, name="model", record=FILE)
    with project.clone() as clone, ExitStack() as stack:
        for api in clients(stack, clone):
            assert [converse(api, stream, "first") for stream in (False, True)] == [Said(TEXT, True)] * 2
    assert KEY not in (project.root / FILE).read_text()

    third_party(project, origin, name="model", allow=(), replay=FILE)
    with project.clone() as clone, ExitStack() as stack:
        for api in clients(stack, clone):
            assert [converse(api, stream, "second") for stream in (False, True)] == [Said(TEXT, True)] * 2
            with clone.fault("mutate", "workload -> model", path=api.name_path, value="horoscope"):
                assert api.ask(True, tools=True).call[0] == "horoscope"
            api.attempts = 0
            with pytest.raises(api.library.InternalServerError, match="has no entry"):
                converse(api, False, "third", result="the tool failed")
            assert api.attempts == 2


@pytest.mark.soak
def test_an_mcp_server_is_replayed_in_another_order(project, clone, portal):
    def add(its, mode, numbers):
        with portal.wrap_async_context_manager(Client(its.url("tools"), mode=mode)) as client:
            results = [portal.call(client.call_tool, "add", {"a": number, "b": 1}) for number in numbers]
        return [result.structured_content["result"] for result in results]

    url = clone.url("http").replace("127.0.0.1", "localhost") + "/mcp"
    third_party(project, url, name="tools", record=FILE)
    with project.clone() as its:
        assert add(its, "auto", [1, 2]) == add(its, "legacy", [1, 2]) == [2, 3]
    third_party(project, url, name="tools", allow=(), replay=FILE)
    with project.clone() as its:
        assert add(its, "auto", [2, 2, 1]) == add(its, "legacy", [2, 2, 1]) == [3, 3, 2]
        assert "no entry" not in its.logs("tools")
