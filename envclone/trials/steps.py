"""One HTTP step: the request that it makes, and whether the reply is what it wanted."""

import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, urlencode

from jsonpath_rfc9535 import JSONPathError
from jsonpath_rfc9535 import compile as compile_path

from envclone.model.references import expand, split
from envclone.model.workload import Step

Values = Callable[[str], Any]
"""Gives a reference's value. Items and saved values keep their JSON type."""
URL_PUNCTUATION = "%/:?@!$&'()*+,;=[]"
LONGEST_SHOWN = 60


class StepError(Exception):
    """The pass has failed, for this reason."""


class PreparedStep:
    def __init__(self, step: Step, base_url: str, redact: Callable[[str], str]) -> None:
        self.method = step.request.method
        self.label = f"{step.request.method} {step.request.path}"
        self.reads_body = bool(step.ok.json_checks or step.save)
        self._step, self._base_url, self._redact = step, base_url, redact
        self._path = split(step.request.path)
        self._paths = {path: compile_path(path) for path in (*step.ok.json_checks, *step.save.values())}

    def url(self, values: Values) -> str:
        """A value inside a path is escaped. One at its very start is a path itself."""
        path = ""
        for index, part in enumerate(self._path):
            is_value = index % 2 == 1
            text = as_text(values(part)) if is_value else part
            path += quote(text, safe="" if is_value and path else URL_PUNCTUATION, errors="replace")
        if not path.startswith("/"):
            raise StepError("the path does not start with /")
        return self._base_url + path

    def headers_and_body(self, values: Values) -> tuple[dict[str, str], bytes | None]:
        request = self._step.request
        headers = {name: _filled_text(value, values) for name, value in request.headers.items()}
        if request.json_body is not None:
            kind, body = "application/json", json.dumps(_filled(request.json_body, values))
        elif request.form is not None:
            fields = {name: _filled_text(value, values) for name, value in request.form.items()}
            kind, body = "application/x-www-form-urlencoded", urlencode(fields, errors="replace")
        elif request.body is not None:
            kind, body = "text/plain; charset=utf-8", _filled_text(request.body, values)
        else:
            return headers, None
        if not any(name.lower() == "content-type" for name in headers):
            headers["Content-Type"] = kind
        return headers, body.encode(errors="replace")

    def check(self, status: int, body: bytes, values: Values) -> dict[str, Any]:
        """Returns what it saves, or raises StepError."""
        wanted = self._step.ok.status
        if status not in wanted if wanted else status >= 400:
            raise StepError(f"status {status}" + (f", not {' or '.join(map(str, wanted))}" if wanted else ""))
        if not self.reads_body:
            return {}
        try:
            document = json.loads(body)
        except (ValueError, RecursionError):
            raise StepError("the reply is not JSON") from None
        for path, expected in self._step.ok.json_checks.items():
            for actual in self._found(path, document):
                if not _meets(actual, expected, values):
                    wish = f"/{expected.pattern}/" if isinstance(expected, re.Pattern) else self._shown(expected)
                    is_kept = path in self._step.save.values()
                    raise StepError(f"{path} was {'another value' if is_kept else self._shown(actual)}, not {wish}")
        return {name: self._found(path, document)[0] for name, path in self._step.save.items()}

    def _found(self, path: str, document: Any) -> list[Any]:
        try:
            if found := self._paths[path].find(document).values():
                return found
        except JSONPathError:
            pass
        raise StepError(f"the reply has no {path}")

    def _shown(self, value: object) -> str:
        if isinstance(value, dict | list):
            return "an object" if isinstance(value, dict) else "a list"
        text = json.dumps(self._redact(value) if isinstance(value, str) else value)
        return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}..."


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _filled_text(text: str, values: Values) -> str:
    return expand(text, lambda name: as_text(values(name))) if "${" in text else text


def _filled(template: Any, values: Values) -> Any:
    if isinstance(template, dict):
        return {key: _filled(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, values) for value in template]
    if not isinstance(template, str) or "${" not in template:
        return template
    parts = split(template)
    is_one_reference = len(parts) == 3 and not parts[0] and not parts[2]
    return values(parts[1]) if is_one_reference else _filled_text(template, values)


def _meets(actual: Any, expected: Any, values: Values) -> bool:
    if isinstance(expected, re.Pattern):
        return actual is not None and expected.search(as_text(actual)) is not None
    filled = _filled(expected, values)
    # A CSV cell has no type, so a value that came from a reference is also compared as text.
    return _same(actual, filled) or (isinstance(filled, str) and filled != expected and as_text(actual) == filled)


def _same(left: Any, right: Any) -> bool:
    """JSON's equality, in which true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(value, right[key]) for key, value in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)
