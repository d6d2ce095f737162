"""The official MCP client meets each fault of a tool as it would the real one, over HTTP and over stdio."""

import json
from functools import partial

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError
from mcp.types import ElicitResult

from tests.support.leaks import eventually

WEATHER = {"tool": "weather"}
SUNNY = {"city": "Oslo", "degrees": 21}


class Tools:
    def __init__(self, clone, portal, transport, mode):
        self._clone, self._portal, self.transport, self.mode = clone, portal, transport, mode

    def connected(self):
        async def agree(context, params):
            return ElicitResult(action="accept", content={"go": True})

        if self.transport == "http":
            server = self._clone.url("http") + "/mcp"
        else:
            server = StdioServerParameters(command=self._clone.env["ENVCLONE_STDIO_MCP_COMMAND"])
        self.client = Client(server, mode=self.mode, elicitation_callback=agree, cache=None)
        return self._portal.wrap_async_context_manager(self.client)

    def fault(self, kind, **settings):
        return self._clone.fault(kind, f"workload -> {self.transport}", **settings)

    def call(self, tool, arguments, **options):
        return self._portal.call(partial(self.client.call_tool, tool, arguments, **options))

    def weather(self, **options):
        return self.call("weather", {"city": "Oslo"}, **options)

    def names(self):
        return {tool.name for tool in self._portal.call(self.client.list_tools).tools}

    def assert_others_work(self):
        assert self.call("add", {"a": 1, "b": 2}).structured_content == {"result": 3}


@pytest.fixture(
    scope="module",
    params=["http auto", "http legacy", "stdio auto", pytest.param("stdio legacy", marks=pytest.mark.soak)],
)
def session(request, clone, portal):
    """`auto` comes to the protocol without sessions, and `legacy` is the one with a handshake."""
    tools = Tools(clone, portal, *request.param.split())
    with tools.connected():
        yield tools


@pytest.fixture
def tools(session):
    yield session
    assert session.weather().structured_content == SUNNY


def test_a_failing_tool_returns_an_error_result(tools):
    with tools.fault("error", cause="tool-error", match=WEATHER) as fault:
        result = tools.weather()
        tools.assert_others_work()
    assert (result.is_error, fault.fired) == (True, 1)
    assert result.content[0].text


def test_a_protocol_error_is_raised(tools):
    with tools.fault("error", cause="rpc-error", match=WEATHER), pytest.raises(MCPError) as caught:
        tools.weather()
    assert caught.value.code == -32602


@pytest.mark.parametrize("kind", ["error", "revoke"])
def test_an_http_error_is_raised_and_the_session_goes_on(tools, kind):
    with tools.fault(kind, match=WEATHER), pytest.raises(MCPError) as caught:
        tools.weather()
    assert caught.value.code == -32603


def test_a_missing_tool_is_not_listed_and_is_refused_as_the_server_would(tools):
    real = tools.call("horoscope", {})
    with tools.fault("error", cause="missing-tool", match=WEATHER):
        assert tools.names() == {"add", "count", "ask"}
        made = tools.weather()
        tools.assert_others_work()
    assert made.is_error == real.is_error
    assert made.content[0].text.startswith(real.content[0].text.replace("horoscope", "weather"))
    assert "weather" in tools.names()


def test_a_slow_tool_times_out_and_holds_up_no_other(tools):
    with tools.fault("latency", delay="2m", match=WEATHER):
        with pytest.raises(RequestTimeoutError):
            tools.weather(read_timeout_seconds=0.2)
        tools.assert_others_work()


def test_a_result_can_be_wrong_and_still_valid(tools):
    with tools.fault("mutate", path="$..degrees", op="scale", value=2, match=WEATHER):
        result = tools.weather()
    assert result.structured_content["degrees"] == 42
    with tools.fault("mutate", path="$.result.content[0].text.degrees", value=-5, match=WEATHER):
        assert json.loads(tools.weather().content[0].text) == SUNNY | {"degrees": -5}


def test_a_malformed_result_fails_the_clients_validation(tools):
    with (
        tools.fault("mutate", path="$.result.structuredContent.degrees", op="delete", match=WEATHER),
        pytest.raises(RuntimeError, match="degrees"),
    ):
        tools.weather()


def test_a_reply_of_ones_own_gets_the_requests_id(tools):
    result = {"content": [], "structuredContent": {"city": "Atlantis", "degrees": 4}}
    with tools.fault("respond", json={"result": result}, match=WEATHER):
        assert tools.weather(read_timeout_seconds=60).structured_content["city"] == "Atlantis"


def test_arguments_can_be_changed_on_their_way(tools):
    with tools.fault("mutate", side="request", path="$.params.arguments.city", value="Bergen", match=WEATHER):
        assert tools.weather().structured_content["city"] == "Bergen"


def test_progress_and_questions_reach_the_agent(tools):
    seen = []

    async def note(progress, total, message):
        seen.append(progress)

    assert tools.call("count", {"to": 3}, progress_callback=note).content[0].text == "counted"
    assert eventually(lambda: sorted(seen) == [1, 2, 3])
    if tools.mode == "legacy":  # Only there does a server send requests.
        assert tools.call("ask", {}).content[0].text == "accept"


@pytest.mark.soak
def test_over_stdio_a_lost_reply_is_a_server_that_died(clone, portal):
    tools = Tools(clone, portal, "stdio", "auto")
    with tools.connected(), tools.fault("lose-reply", match=WEATHER), pytest.raises(ConnectionClosedError):
        tools.weather()
