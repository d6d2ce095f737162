"""The Python API, and every record that can be reached from it."""

import ast
import dataclasses
import inspect
import re
import textwrap
import types
import typing
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import envclone
from envclone.faults import plugin
from scripts.reference.writing import Fact, code, plain, prose, requirement, table

EXPORTS = {name: getattr(envclone, name) for name in envclone.__all__}
FOR_PLUGINS = {name: getattr(plugin, name) for name in plugin.__all__}
OF_THE_HUB = {
    *("api", "cause", "edges", "is_in_use", "item", "json", "lists_tools", "moment", "needs_names", "retry_after"),
    *("spares_head", "tool"),
}
"""Fields that plugins' classes have for the built-in kinds. docs/fault-plugins.md does not promise them."""
FIRST = ("Project", "Clone", "Fault", "ClonePool", "check_compat")


def page() -> Iterator[str]:
    yield from ("# Python API", "", "[Python](../python.md) has an example, and says what is promised.", "")
    for name in sorted(EXPORTS, key=lambda name: (*FIRST, name).index(name)):
        yield from _section(name, EXPORTS[name], "##")
    yield from (
        "## Parts of results",
        "",
        "Their attributes are promised. Their classes' names and modules are not.",
        "",
    )
    for record in _records():
        yield from _section(_label(record), record, "###")


def _section(name: str, thing: Any, marks: str) -> Iterator[str]:
    yield from (f"{marks} {name}", "")
    if inspect.isfunction(thing):
        yield from (code(_call(name, thing)), "", *prose(thing.__doc__))
        return
    # A dataclass with no docstring is given its signature as one.
    yield from prose("" if (thing.__doc__ or "").startswith(f"{thing.__name__}(") else thing.__doc__)
    if issubclass(thing, Exception):
        yield from (f"Its `code` is `{thing.code}`, its `exit_code` is {thing.exit_code}, and it has `problems`.", "")
        return
    rows = [(code(key), code(_spelled(hint)), plain(meaning)) for key, hint, meaning in _attributes(thing)]
    yield from table(("attribute", "type", "meaning"), rows)
    for key, method in _methods(thing):
        yield from (f"{marks}# {name}.{key}", "", code(_call(key, method)), "", *prose(method.__doc__))


def facts() -> Iterator[Fact]:
    for name, thing in EXPORTS.items():
        yield name, "exported"
        yield from (_call_facts if inspect.isfunction(thing) else _class_facts)(name, thing)
    for record, path in _records().items():
        yield from _class_facts(path, record)
    for name, thing in FOR_PLUGINS.items():
        found = _plugin_facts(f"faults.plugin.{name}", thing)
        yield from (fact for fact in found if re.split("[.(]", fact[0].rstrip(")"))[-1] not in OF_THE_HUB)


def _plugin_facts(name: str, thing: Any) -> Iterator[Fact]:
    yield name, "exported"
    if inspect.isclass(thing):
        yield from _class_facts(name, thing)
    if dataclasses.is_dataclass(thing) and thing is not plugin.Exchange:
        yield from _call_facts(name, thing.__init__)


def _class_facts(name: str, kind: type) -> Iterator[Fact]:
    if issubclass(kind, Exception):
        yield from (
            (name, f"is {kind.__base__.__name__}"),
            (name, f"code {kind.code}"),
            (name, f"exit {kind.exit_code}"),
        )
        yield from ((f"{name}.{key}", "attribute") for key in vars(kind("")))
    if hasattr(kind, "__enter__"):
        yield name, "context manager"
    for key, hint, _ in _attributes(kind):
        yield from ((f"{name}.{key}", form) for form in _forms(hint, for_listing=True))
    for key, method in _methods(kind):
        yield from _call_facts(f"{name}.{key}", method)


def _call_facts(name: str, function: Any) -> Iterator[Fact]:
    hints, parameters = _hints(function), _parameters(function)
    required = (p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    yield requirement(f"{name}()", required)
    yield from ((f"{name}()", f"gives {form}") for form in _forms(hints["return"], for_listing=True))
    for number, each in enumerate(parameters, 1):
        subject = f"{name}({_starred(each)})"
        yield subject, "keyword" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else f"position {number}"
        yield from ((subject, form) for form in _forms(hints[each.name], for_listing=True))
        if each.default is not each.empty:
            yield subject, f"default {each.default!r}"


def _records() -> dict[type, str]:
    """The classes that exports lead to but that are not exported, each with the first way to it."""
    found, waiting = {}, [(name, thing) for name, thing in EXPORTS.items() if inspect.isclass(thing)]
    for path, kind in waiting:
        hints = [(key, hint) for key, hint, _ in _attributes(kind)]
        hints += [(f"{key}()", hint) for key, method in _methods(kind) for hint in _hints(method).values()]
        for key, hint in hints:
            for part in _classes_in(hint):
                if part not in found and part not in EXPORTS.values():
                    if not dataclasses.is_dataclass(part):
                        raise TypeError(f"{path}.{key} exposes {part}; export it, or make it a plain record")
                    found[part] = f"{path}.{key}"
                    waiting.append((found[part], part))
    return found


def _classes_in(hint: Any) -> Iterator[type]:
    if inspect.isclass(hint) and hint.__module__.startswith("envclone"):
        yield hint
    for part in typing.get_args(hint):
        yield from _classes_in(part)


def _attributes(kind: type) -> Iterator[tuple[str, Any, str | None]]:
    body = ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0].body
    meanings = {
        first.target.id: second.value.value
        for first, second in pairwise(body)
        if isinstance(first, ast.AnnAssign) and isinstance(second, ast.Expr)
    }
    attributes = [(key, hint, meanings.get(key)) for key, hint in _hints(kind).items()]
    properties = ((key, each) for key, each in vars(kind).items() if isinstance(each, property))
    attributes += [(key, _hints(each.fget)["return"], each.__doc__) for key, each in properties]
    return ((key, hint, meaning) for key, hint, meaning in attributes if _is_public(key, meaning))


def _methods(kind: type) -> list[tuple[str, Any]]:
    members = inspect.getmembers(kind, lambda each: inspect.isfunction(each) or inspect.ismethod(each))
    found = {key: each for key, each in members if _is_public(key, each.__doc__)}
    return [(key, found[key]) for key in vars(kind) if key in found]


def _is_public(name: str, docstring: str | None) -> bool:
    """What other modules or the journal know by a plain name says so in its docstring."""
    return not name.startswith("_") and not (docstring or "").startswith("Private.")


def _hints(thing: Any) -> dict[str, Any]:
    """Project names some exports only for the type checker."""
    module = inspect.getmodule(thing)
    hints = typing.get_type_hints(thing, localns=EXPORTS | (vars(module) if module else {}))
    if hasattr(thing, "__wrapped__"):  # Only `contextmanager` wraps any.
        hints["return"] = typing.ContextManager[typing.get_args(hints["return"])[0]]
    return hints


def _parameters(function: Any) -> list[inspect.Parameter]:
    return [each for each in inspect.signature(function).parameters.values() if each.name != "self"]


def _starred(parameter: inspect.Parameter) -> str:
    return {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "") + parameter.name


def _call(name: str, function: Any) -> str:
    hints, words = _hints(function), []
    for each in _parameters(function):
        if each.kind is each.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        default = "" if each.default is each.empty else f" = {each.default!r}"
        words.append(f"{_starred(each)}: {_spelled(hints[each.name])}{default}")
    return f"{name}({', '.join(words)}) -> {_spelled(hints['return'])}"


def _spelled(hint: Any) -> str:
    return " | ".join(_forms(hint))


def _forms(hint: Any, *, for_listing: bool = False) -> list[str]:
    """The alternatives of a type, spelled alike on every version of Python. The listing names no private class."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return sorted(map(repr, parts))
    if origin in (typing.Union, types.UnionType, typing.ClassVar):
        forms = {form for part in parts for form in _forms(part, for_listing=for_listing)}
        return sorted(forms, key=lambda form: (form == "None", form))
    if origin:
        parts = parts[:1] if origin.__name__ == "AbstractContextManager" else parts
        between = " or " if for_listing else " | "
        inner = (between.join(_forms(part, for_listing=for_listing)) for part in parts)
        return [f"{origin.__name__}[{', '.join(inner)}]"]
    if hint in (None, types.NoneType, ...):
        return ["..." if hint is ... else "None"]
    is_private = hint.__module__.startswith("envclone") and hint not in (*EXPORTS.values(), *FOR_PLUGINS.values())
    return ["record" if is_private and for_listing else _label(hint)]


def _label(kind: type) -> str:
    """A private class may have the name of an exported one."""
    return kind.__name__ + "Record" * (EXPORTS.get(kind.__name__, kind) is not kind)
