"""An experiment's step, into the plain data that both senders work from."""

from typing import Any

from jsonpath_rfc9535 import JSONPathError
from jsonpath_rfc9535 import compile as compile_path

from envclone.hub.workload.paths import Finder, PlainPath
from envclone.hub.workload.steps import PreparedStep
from envclone.hub.workload.templates import Template
from envclone.model.json_places import parse_place
from envclone.model.references import split
from envclone.model.workload import Step


class FullPath:
    """One that plain steps cannot express, so that only the host can follow it."""

    def __init__(self, path: str) -> None:
        self._query = compile_path(path)

    def find(self, document: Any) -> list[Any]:
        try:
            return self._query.find(document).values()
        except JSONPathError:
            return []


def prepare(step: Step, base_url: str) -> PreparedStep:
    request = step.request
    return PreparedStep(
        base_url=base_url,
        method=request.method,
        path=_template(request.path),
        headers={name: _template(value) for name, value in request.headers.items()},
        json_body=_templates_in(request.json_body),
        form=None if request.form is None else {name: _template(value) for name, value in request.form.items()},
        body=None if request.body is None else _template(request.body),
        statuses=step.ok.status,
        checks={path: _templates_in(expected) for path, expected in step.ok.json_checks.items()},
        save=dict(step.save),
        finders={path: _finder(path) for path in (*step.ok.json_checks, *step.save.values())},
    )


def _finder(path: str) -> Finder:
    try:
        return PlainPath(parse_place(path).steps)
    except ValueError:
        return FullPath(path)


def _template(text: str) -> Template:
    return Template(text, tuple(split(text)))


def _templates_in(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _templates_in(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_templates_in(each) for each in value]
    return _template(value) if isinstance(value, str) and split(value) != [value] else value
