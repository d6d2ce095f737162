"""One HTTP step: the request that it makes, and whether the reply is what it wanted."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from envclone.hub.rewriting.document import is_same
from envclone.hub.workload.failures import StepError, quoted
from envclone.hub.workload.paths import Finder
from envclone.hub.workload.templates import Template, Values, as_text, filled

URL_PUNCTUATION = "%/:?@!$&'()*+,;=[]"


@dataclass(frozen=True)
class PreparedStep:
    base_url: str
    method: str
    path: Template
    headers: Mapping[str, Template]
    json_body: Any
    form: Mapping[str, Template] | None
    body: Template | None
    statuses: tuple[int, ...]
    checks: Mapping[str, Any]
    """By JSON path: a value to equal, or a compiled pattern."""
    save: Mapping[str, str]
    finders: Mapping[str, Finder]
    """One for each JSON path of those two."""

    @property
    def label(self) -> str:
        return f"{self.method} {self.path.written}"

    @property
    def reads_body(self) -> bool:
        return bool(self.finders)

    def url(self, values: Values) -> str:
        """A value inside a path is escaped. One at its very start is a path itself."""
        path = ""
        for index, part in enumerate(self.path.parts):
            is_value = index % 2 == 1
            text = as_text(values(part)) if is_value else part
            path += quote(text, safe="" if is_value and path else URL_PUNCTUATION, errors="replace")
        if not path.startswith("/"):
            raise StepError("the path does not start with /")
        return self.base_url + path

    def headers_and_body(self, values: Values) -> tuple[dict[str, str], bytes | None]:
        headers = {name: value.text(values) for name, value in self.headers.items()}
        if self.json_body is not None:
            kind, body = "application/json", json.dumps(filled(self.json_body, values))
        elif self.form is not None:
            fields = {name: value.text(values) for name, value in self.form.items()}
            kind, body = "application/x-www-form-urlencoded", urlencode(fields, errors="replace")
        elif self.body is not None:
            kind, body = "text/plain; charset=utf-8", self.body.text(values)
        else:
            return headers, None
        if not any(name.lower() == "content-type" for name in headers):
            headers["Content-Type"] = kind
        return headers, body.encode(errors="replace")

    def check(self, status: int, body: bytes, values: Values) -> dict[str, Any]:
        """Returns what it saves, or raises StepError."""
        wanted = self.statuses
        if status not in wanted if wanted else status >= 400:
            raise StepError(f"status {status}" + (f", not {' or '.join(map(str, wanted))}" if wanted else ""))
        if not self.reads_body:
            return {}
        try:
            document = json.loads(body)
        except (ValueError, RecursionError):
            raise StepError("the reply is not JSON") from None
        for path, expected in self.checks.items():
            for actual in self._found(path, document):
                if not _meets(actual, expected, values):
                    written = expected.written if isinstance(expected, Template) else expected
                    wish = f"/{expected.pattern}/" if isinstance(expected, re.Pattern) else quoted(written)
                    is_kept = path in self.save.values()
                    raise StepError(f"{path} was ", "another value" if is_kept else quoted(actual), ", not ", wish)
        return {name: self._found(path, document)[0] for name, path in self.save.items()}

    def _found(self, path: str, document: Any) -> list[Any]:
        if found := self.finders[path].find(document):
            return found
        raise StepError(f"the reply has no {path}")


def _meets(actual: Any, expected: Any, values: Values) -> bool:
    if isinstance(expected, re.Pattern):
        return actual is not None and expected.search(as_text(actual)) is not None
    wanted = filled(expected, values)
    # A CSV cell has no type, so a value that came from a reference is also compared as text.
    return is_same(actual, wanted) or (isinstance(expected, Template) and as_text(actual) == wanted)
