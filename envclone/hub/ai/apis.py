"""Which model API a request is for, and that API's own errors."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from envclone.faults.edge import Answer, Cause
from envclone.faults.statuses import http_status
from envclone.hub.http.answers import MESSAGE, Content, reason_phrase
from envclone.hub.rewriting.events import encode_json, server_sent

ModelApi = Literal["openai", "anthropic"]

# Any service might have a /responses, so the shorter names count only under a version or an Azure deployment.
OPENAI_PATH = re.compile(
    r"(?:/chat/completions|/(?:v1|openai|deployments/[^/]+)/(?:completions|responses|embeddings))/?$"
)
OPENAI_ENDINGS = ("/completions", "/responses", "/embeddings")
ANTHROPIC_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
OPENAI_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
OVERLOAD_STATUS = {"openai": 503, "anthropic": 529}
# Frameworks recognise an overflow by these words.
TOO_LONG = {
    "openai": "This model's maximum context length is 128000 tokens. However, your messages resulted in 128001 tokens",
    "anthropic": "prompt is too long: 200001 tokens > 200000 maximum",
}


def api_of(path: str, headers: Mapping[bytes, bytes]) -> ModelApi | None:
    """The names of `headers` are in lower case."""
    if b"anthropic-version" in headers:
        return "anthropic"
    if not path.removesuffix("/").endswith(OPENAI_ENDINGS):
        return None
    return "openai" if b"OpenAI" in headers.get(b"user-agent", b"") or OPENAI_PATH.search(path) else None


def model_error(api: ModelApi, answer: Answer) -> tuple[int, Content]:
    status, error = _error(api, http_status(answer.status), answer.cause)
    return status, Content({"Content-Type": "application/json"}, encode_json(error))


def error_event(api: ModelApi, path: str) -> bytes:
    """How it reports an overload once a stream has begun."""
    _, error = _error(api, 0, Cause.OVERLOADED)
    if api == "anthropic":
        return server_sent(error, "error")
    if not path.removesuffix("/").endswith("/responses"):
        return server_sent(error)
    # The documented event has the fields at its top, and the official client looks for them under `error`.
    return server_sent({**error["error"], **error, "type": "error", "sequence_number": 0}, "error")


def _error(api: ModelApi, status: int, cause: Cause | None) -> tuple[int, dict[str, Any]]:
    words, code, parameter = reason_phrase(status), OPENAI_CODES.get(status), None
    if cause is Cause.OVERLOADED:
        status, words, code = OVERLOAD_STATUS[api], "Overloaded", None
    elif cause is Cause.CONTEXT_OVERFLOW:
        status, words, code, parameter = 400, TOO_LONG[api], "context_length_exceeded", "messages"
    message = f"{words}. {MESSAGE}"
    if api == "anthropic":
        kind = ANTHROPIC_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return status, {"type": "error", "error": {"type": kind, "message": message}}
    kind = "server_error" if status >= 500 else "requests" if status == 429 else "invalid_request_error"
    return status, {"error": {"message": message, "type": kind, "param": parameter, "code": code}}
