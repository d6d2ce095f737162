"""The official clients raise the error, or make the retry, that they would for the real fault."""

import json

import anthropic
import openai
import pytest

from tests.models.clients import APIS, Chat, Messages, Responses, Said
from tests.models.model_server import TEXT

EDGE = "workload -> model"
WHOLE = Said(TEXT, True)
both_forms = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture(params=APIS)
def api(request, clone):
    api = APIS[request.param](clone.url("model"), timeout=60)
    with api.client:
        yield api


# The fault; then the attempts, and for OpenAI and for Anthropic the error, its status and its code or type.
REFUSALS = {
    "overload": (
        {"kind": "error", "cause": "overload"},
        3,
        (openai.InternalServerError, 503, "server_error"),
        (anthropic.OverloadedError, 529, "overloaded_error"),
    ),
    "context overflow": (
        {"kind": "error", "cause": "context-overflow"},
        1,
        (openai.BadRequestError, 400, "context_length_exceeded"),
        (anthropic.BadRequestError, 400, "invalid_request_error"),
    ),
    "rate limit": (
        {"kind": "error", "status": 429},
        3,
        (openai.RateLimitError, 429, "rate_limit_exceeded"),
        (anthropic.RateLimitError, 429, "rate_limit_error"),
    ),
    "server error": (
        {"kind": "error", "status": 500},
        3,
        (openai.InternalServerError, 500, "server_error"),
        (anthropic.InternalServerError, 500, "api_error"),
    ),
    "revoked key": (
        {"kind": "revoke", "status": 401},
        1,
        (openai.AuthenticationError, 401, "invalid_api_key"),
        (anthropic.AuthenticationError, 401, "authentication_error"),
    ),
}


def names_of(error):
    return [error.body["error"]["type"]] if isinstance(error, anthropic.APIError) else [error.code, error.type]


@both_forms
@pytest.mark.parametrize(("fault", "attempts", "of_openai", "of_anthropic"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_is_the_apis_own(clone, api, stream, fault, attempts, of_openai, of_anthropic):
    kind, status, name = of_anthropic if api.library is anthropic else of_openai
    with clone.fault(target=EDGE, **fault) as applied, pytest.raises(kind) as caught:
        api.ask(stream)
    assert (caught.value.status_code, api.attempts, applied.fired) == (status, attempts, attempts)
    assert name in names_of(caught.value)
    assert api.ask(stream) == WHOLE


@both_forms
@pytest.mark.parametrize("fault", [{"kind": "error", "cause": "overload"}, {"kind": "lose-reply"}], ids=str)
def test_two_failures_are_hidden_by_the_clients_retries(clone, api, stream, fault):
    with clone.fault(target=EDGE, first=2, **fault):
        assert (api.ask(stream), api.attempts) == (WHOLE, 3)


def test_a_throttle_says_when_to_come_back(clone, api):
    with clone.fault("throttle", EDGE, rate="1/m"):
        assert api.ask(False) == WHOLE
        with pytest.raises(api.library.RateLimitError) as caught:
            api.ask(False)
    assert 0 < float(caught.value.response.headers["retry-after"]) <= 60
    assert api.attempts == 4
    assert {"rate_limit_error", "rate_limit_exceeded"} & set(names_of(caught.value))


def test_a_late_first_token_comes_after_the_head_and_is_not_retried(clone, api):
    with clone.fault("slow-stream", EDGE, delay="2m"), api.open_stream() as stream:
        assert stream.response.status_code == 200
        # The head had the long limit, and the body gets a short one.
        stream.response.request.extensions["timeout"]["read"] = 0.05
        with pytest.raises(api.library.APITimeoutError):
            next(stream)
    assert api.attempts == 1
    with clone.fault("slow-stream", EDGE, delay="20ms"):
        assert api.ask(True) == WHOLE


def cut(clone, api, ending):
    """After the first word."""
    return clone.fault("cut-stream", EDGE, ending=ending, events={Chat: 2, Messages: 3, Responses: 4}[type(api)])


def test_an_aborted_stream_is_a_connection_error(clone, api):
    with cut(clone, api, "abort"), pytest.raises(api.library.APIConnectionError):
        api.ask(True)
    assert api.attempts == 1


def test_a_silent_ending_raises_nothing(clone, api):
    with cut(clone, api, "silent"):
        assert (api.ask(True), api.attempts) == (Said("It ", False), 1)


def test_an_error_event_is_raised(clone, api):
    with cut(clone, api, "error"), pytest.raises(api.library.APIError) as caught:
        api.ask(True)
    assert type(caught.value) is (anthropic.APIStatusError if api.library is anthropic else openai.APIError)
    assert api.attempts == 1


@both_forms
def test_a_tool_call_can_name_an_unknown_tool(clone, api, stream):
    with clone.fault("mutate", EDGE, path=api.name_path, value="horoscope"):
        name, arguments = api.ask(stream, tools=True).call
    assert (name, json.loads(arguments)) == ("horoscope", {"city": "Oslo"})


@both_forms
@pytest.mark.parametrize(
    ("change", "left"), [({"value": 7}, {"city": 7}), ({"op": "delete"}, {})], ids=["set", "delete"]
)
def test_an_argument_can_be_wrong_or_missing(clone, api, stream, change, left):
    with clone.fault("mutate", EDGE, path=f"{api.arguments_path}.city", **change):
        said = api.ask(stream, tools=True)
    assert (said.call[0], json.loads(said.call[1]), said.is_finished) == ("weather", left, True)


@both_forms
def test_arguments_can_be_other_than_json(clone, api, stream):
    with clone.fault("mutate", EDGE, path=api.arguments_path, value='{"city": '):
        # Anthropic's stream helper makes what it can of unfinished JSON.
        assert api.ask(stream, tools=True).call[1] == ("{}" if stream and api.library is anthropic else '{"city": ')
