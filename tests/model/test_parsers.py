import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envclone.model.blackout import parse_blackout
from envclone.model.expectation import parse_expectation
from envclone.model.references import expand, expand_command, references_in
from envclone.model.target import parse_target
from envclone.model.units import parse_duration, parse_rate, parse_share

VALUES = [
    (parse_duration, "250ms", 0.25),
    (parse_duration, "1h30m", 5400),
    (parse_duration, "1.5 s", 1.5),
    (parse_duration, 0, 0),
    (parse_rate, "100/s", 100),
    (parse_rate, "30/m", 0.5),
    (parse_share, "5%", 0.05),
    (parse_share, 0.00001, 0.00001),
    (parse_share, 1, 1),
    (parse_share, "5\xa0%", 0.05),
    (parse_duration, "250\u202fµs", 0.00025),
]
REFUSED = [
    (parse_duration, 10),
    (parse_duration, "-1s"),
    (parse_duration, "400d"),
    (parse_rate, "0/s"),
    (parse_rate, 100),
    (parse_share, 50),
    (parse_share, "101%"),
    (parse_share, True),
    (parse_target, "a -> b -> c"),
    (parse_target, "a ->"),
    (parse_expectation, "errors < 5"),
    (parse_expectation, "errors < 1"),
    (parse_expectation, "errors = 0"),
    (parse_expectation, "p95 < 800"),
    (parse_expectation, "failed < 5%"),
    (parse_expectation, "calls < 5"),
    (parse_expectation, "errors(a -> b) < 5%"),
    (parse_expectation, "state < ok"),
    (parse_expectation, "errors < 0,5%"),
    # Each of these would be text, which no number equals.
    *((parse_expectation, f"lost != {limit}") for limit in ("0,5", "1e999", "NaN", "-5%", "\uff10", "2 secs", "'a")),
    (parse_expectation, "state != down and errors < 5%"),
]


@pytest.mark.parametrize(("parse", "written", "value"), VALUES)
def test_value(parse, written, value):
    assert parse(written) == value


@pytest.mark.parametrize(("parse", "written"), REFUSED)
def test_refusal(parse, written):
    with pytest.raises(ValueError, match=r"is not|is longer|edge"):
        parse(written)


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("a-b->c.api", "a-b -> c.api"),
        ("a<->b", "a <-> b"),
        ("\u201caws\u201d\xa0\u2013> b", '"aws" -> b'),
        ("a \u2194 b", "a <-> b"),
        (" stock/2 ", "stock/2"),
        ("zone=a -> any", "zone=a -> any"),
    ],
)
def test_target(written, normal):
    assert str(parse_target(written)) == normal


@pytest.mark.parametrize(
    ("written", "measure", "limit"),
    [
        ("p95<800ms", "p95", 0.8),
        ("calls(a->b) >= 3", "calls(a -> b)", 3),
        ("throughput > 90/s", "throughput", 90),
        ("state != \u201cdown\u201d", "state", "down"),
        ("state != it's down", "state", "it's down"),
        ("drift != \u22121", "drift", -1),
        ("errors\t\u2264\xa05%", "errors", 0.05),
        ("lag <= 2s", "lag", 2),
        ("state == '3'", "state", "3"),
    ],
)
def test_expectation(written, measure, limit):
    expectation = parse_expectation(written)
    assert (expectation.measure, expectation.limit) == (measure, limit)


def test_a_number_that_would_be_rounded_cannot_be_equalled():
    with pytest.raises(ValueError, match="too large a number to compare exactly"):
        parse_expectation("id == 9007199254740993")


def test_a_blackout_may_have_a_typographic_dash():
    window = parse_blackout("Mon\u2013Tue 16:00\u201317:59")
    assert (window.weekdays, window.start, window.end) == ({0, 1}, 16 * 60, 18 * 60)


def test_only_names_with_a_dot_are_references():
    text = "$A ${B} ${C%.txt} ${D:-a.b} $${kept.as.is} ${a.b}"
    assert list(references_in(text)) == ["a.b"]
    assert expand(text, str.upper) == "$A ${B} ${C%.txt} ${D:-a.b} ${kept.as.is} A.B"


@settings(max_examples=40)
@given(st.text(" '\"$`;\\*\n(a)é#"), st.booleans())
def test_a_value_stays_one_word_of_text_in_a_shell_script(value, in_a_list):
    script = "# it's a comment\nprintf '<%s>' ${a.b} \"x${a.b}\" 'y${a.b}'"
    arguments, variables = expand_command(("/bin/sh", "-ec", script) if in_a_list else script, lambda name: value)
    printed = subprocess.run(arguments, env=variables, capture_output=True, text=True, check=True).stdout
    assert printed == f"<{value}><x{value}><y{value}>"


@pytest.mark.parametrize(
    ("before", "is_script"),
    [
        ("bash -c", True),
        ("env A=1 bash -eo pipefail -c -x", True),
        ("bash run.sh -c", False),
        ("sh start.sh -config", False),
        ("sh -c script name", False),
        ("python -c", False),
    ],
)
def test_only_a_shells_own_script_is_quoted_for_it(before, is_script):
    arguments, _ = expand_command((*before.split(), "${a.b}"), lambda name: "a b")
    assert arguments[-1] == ('"${ENVCLONE_VALUE_0}"' if is_script else "a b")


@pytest.mark.parametrize("value", ["o\u2019brien", "9\u201317"])
def test_the_value_of_a_label_stays_as_written(value):
    assert str(parse_target(f"team={value}")) == f"team={value}"
