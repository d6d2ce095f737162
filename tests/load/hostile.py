"""Strategies for text and values that users do not mean to write."""

import inspect

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

ODD_PIECES = [
    *("\0", "\t", "\n", "\r", "\xa0", "\u2028", "\ufeff", "²", "٣", "İ", "“", "\u2013", "\\", "'", '"'),
    *("nan", "inf", "1e999", "9" * 5000, "-", ",", ".", " "),
]
ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 65536, 10**30, 1e308, 1e-320, float("nan"), float("inf"), -0.0),
    *("", " ", "\0", "a\nb", "é/..", "/", "~", "**", "[", "x" * 5000, "9" * 5000, "0s", "364d", "0.000000001us"),
    *("${a.b}", "${self.api}", "${env.}", "${item.id}", "${A:?}", "$", "$[?@.a==1e999]", "a:b", "a#b", "a@b", "any"),
    *("stock", "web", "db", "stock.api", "service:web", "stock/0", "any -> any", "a=b", "3 items", "100%", "999999/s"),
    *([], [[]], [None], [""], ["a", "a"], [{}], {}, {"": None}, {"a": {"b": []}}, {"matches": "("}),
    *({"ramp": [0, 1e308], "over": "1s"}, {"steps": [None], "every": "1 item"}, {"square": [1, 2], "period": "1us"}),
]


def made_of(*pieces, most=10):
    """Mostly from the pieces of a notation, so that it gets past the first check."""
    piece = st.sampled_from([*pieces] * (4 * len(ODD_PIECES) // len(pieces) + 1) + ODD_PIECES)
    return st.lists(piece, max_size=most).map("".join)


def fuzzed(*strategies, quick, deep):
    """Makes two tests of one property: a quick one, and one for the soak."""

    def decorate(check):
        @pytest.mark.parametrize("examples", [quick, pytest.param(deep, marks=pytest.mark.soak)], ids=["quick", "deep"])
        def test(examples, project):
            fixtures = [project] if "project" in inspect.signature(check).parameters else []

            @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
            @given(st.tuples(*strategies))
            def each(drawn):
                check(*fixtures, *drawn)

            each()

        return test

    return decorate
