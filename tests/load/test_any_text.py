"""Each parser of ours gives a value or a refusal, whatever the text."""

import math
from contextlib import suppress

import pytest
from hypothesis import strategies as st
from pydantic import ValidationError

from envclone.load.assignments import read_assignments
from envclone.load.compose.project import load_compose
from envclone.load.directives import read_directives
from envclone.load.documents import parse_document
from envclone.load.items import read_items
from envclone.load.validation import problems_of
from envclone.model.blackout import parse_blackout
from envclone.model.errors import InputError
from envclone.model.expectation import parse_expectation, parse_probe_value
from envclone.model.fault import parse_fault
from envclone.model.observe_sources import parse_source
from envclone.model.references import expand, literal, split
from envclone.model.sizes import parse_size, parse_speed
from envclone.model.target import parse_target
from envclone.model.units import parse_duration, parse_rate, parse_share
from tests.load.hostile import fuzzed, made_of

AMOUNTS = made_of(*"0159.%/ e", "ms", "s", "m", "d", "KB", "MiB", "bit", "/s", most=5)
ENDS = made_of("a", "any", "aws", ".", "80", "/", "1", "@", "=", '"', "->", "<->", " ", most=7)


def parsed(parse, text):
    """None if it is refused, which must be in words of ours."""
    try:
        return parse(text)
    except ValueError as error:
        refusal = error
    assert type(refusal) is ValueError
    assert len(str(refusal)) < 1000
    assert "4300 digits" not in str(refusal)
    return None


@fuzzed(AMOUNTS, quick=50, deep=1500)
def test_an_amount_is_finite_and_not_negative(text):
    for parse in (parse_duration, parse_rate, parse_share, parse_size, parse_speed):
        assert 0 <= (parsed(parse, text) or 0) < math.inf
    assert isinstance(value := parse_probe_value(text), str) or math.isfinite(value)


@fuzzed(ENDS, quick=50, deep=1500)
def test_a_target_reads_back_as_it_is_shown(text):
    if target := parsed(parse_target, text):
        assert parse_target(str(target)) == target
    parsed(parse_source, f"{text} reply $.a")


MEASURED = st.sampled_from(["errors", "p95", "failed", "throughput", "calls(a -> b)", "recovery", "lost"])


@fuzzed(MEASURED, st.sampled_from(["<", " != ", "≤", " == ", "=", ""]), AMOUNTS, quick=50, deep=1500)
def test_a_limit_is_a_finite_number_or_plainly_text(measure, comparison, limit):
    if expectation := parsed(parse_expectation, measure + comparison + limit):
        if isinstance(expectation.limit, str):
            assert not limit.strip()[0].isdecimal()
        else:
            assert math.isfinite(expectation.limit)


WINDOWS = made_of("Fri", "Sat ", "-", ",", " ", "16:00", "-24:00", "9:99", "2026-12-24", "..", " UTC", " Europe", "/")


@fuzzed(WINDOWS, quick=30, deep=800)
def test_a_blackout_is_never_empty(text):
    if window := parsed(parse_blackout, text):
        assert window.weekdays
        assert window.start < window.end


@fuzzed(made_of("$", "${", "}", "a.b", "item.", "a@v1.", "${a.b}"), quick=30, deep=800)
def test_literal_text_survives_expansion(text):
    assert expand(literal(text), lambda name: pytest.fail(name)) == text
    assert len(split(text)) % 2 == 1


LINES = made_of("\nenvclone: ", "\nodmd: ", "create ", "trial ", "delete", "@", "ttl=", "with=", "name=", "a", "```\n")


@fuzzed(LINES, quick=30, deep=800)
def test_commit_messages(message):
    try:
        places = [directive.location for directive in read_directives(message)]
    except InputError as error:
        places = [problem.location for problem in error.problems]
    assert all(place.line for place in places)


KEYS = st.sampled_from(["delay", "probability", "match.path", "match", "json", "value", "path", "after", "a.\udcff"])
VALUES = made_of(*"{}[]:*&!", "{ramp: [0, 1], ", "over: ", "1s", "}", "2 items", "$.a", "50%", "\udcff", most=5)


@fuzzed(
    st.sampled_from(["latency", "respond", "mutate"]),
    st.lists(st.tuples(KEYS, VALUES), max_size=2),
    quick=30,
    deep=800,
)
def test_settings_on_the_command_line(kind, pairs):
    try:
        parse_fault({"kind": kind, "target": "a -> b", **read_assignments(list(map("=".join, pairs)))})
    except ValidationError as error:
        assert all(str(problem).encode() for problem in problems_of(error, None))  # noqa: PT017
    except (InputError, ValueError) as error:
        assert str(error).encode()  # noqa: PT017


@fuzzed(made_of(*"{}[]:,-?|>#", "a", ": ", "\n ", "&a ", "*a", "<<: ", "!!", "---\n", "%"), quick=30, deep=800)
def test_yaml_and_json(project, text):
    for is_json in (False, True):
        with suppress(InputError):
            assert parse_document(text, "a", is_json=is_json).origin.file == "a"
    project.write("compose.yaml", f"services: {{a: {{image: a}}}}\nx-a: {text}".encode())
    assert any(load_compose(project.root, (), (), (), {}))


@fuzzed(made_of(*'a,;"\n', '{"a":', "}", "[", "1", "sep=;\n", "#", '"\\ud800"'), quick=30, deep=500)
def test_item_files(project, text):
    for name in ("a.csv", "a.jsonl"):
        with suppress(InputError):
            assert str(list(read_items(project.write(name, text.encode()), name))).encode()


VARIABLES = made_of("A", "=", "\n", "$", "${A", ":-", ":?", "+", "}", "#", "export ", '"', "\\0", "7")
SHORTHANDS = made_of("80", ":", "-", "/", "udp", "[::1]", "1.2.3.4", "./a", "~", "ro", "=", "${A", "}", "size=", "$(")
SHORT_KEYS = st.sampled_from(["ports", "expose", "volumes", "tmpfs", "devices", "extra_hosts", "links", "environment"])


@fuzzed(VARIABLES, SHORT_KEYS, SHORTHANDS, quick=30, deep=600)
def test_variables_and_shorthands_of_compose(project, variables, key, text):
    project.write(".env", variables.encode())
    project.write("compose.yaml", {"services": {"a": {"image": "a", "env_file": ".env", "command": text, key: [text]}}})
    loaded, problems = load_compose(project.root, (), (), (), {})
    assert bool(loaded) != bool(problems)
    assert all(problem.file for problem in problems)
