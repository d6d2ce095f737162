"""Seeded damage to what a sound peer would send."""

import re
from itertools import pairwise

import pytest

TOKEN = re.compile(rb'"[^"\n]*"|-?\d+|\w+|\[[^][]*\]|\{[^{}]*\}')
VALUES = (
    *(
        b"null",
        b"true",
        b"0",
        b"-1",
        b"1e400",
        b"NaN",
        b'""',
        b'"\\ud800"',
        b'"{"',
        b'"[1e400]"',
        b"[]",
        b"{}",
        b"[[]]",
    ),
    *(b'{"index":0}', b"9" * 20, b"9" * 5000, b"[" * 400 + b"]" * 400, b"[" * 2000 + b"]" * 2000),
)
BYTES = (b"\r\n", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b" ", b":", b",", b";", b"%", b"\xff" * 3000, b"\x7f")


def rounds(quick, deep):
    """The seeds of a test: a few by default, and many more in the soak."""
    return pytest.mark.parametrize(
        "seeds", [range(quick), pytest.param(range(quick, deep), marks=pytest.mark.soak)], ids=["quick", "deep"]
    )


def with_other_values(rng, data):
    for _ in range(rng.randrange(3)):
        if found := TOKEN.search(data, rng.randrange(len(data) + 1)):
            data = data[: found.start()] + rng.choice(VALUES) + data[found.end() :]
    return data


def damaged(rng, data):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        before, after, size = data[:at], data[at:], rng.choice((1, 1, 2, 4, 30))
        data = rng.choice(
            (
                before,
                before + after[size:],
                before + after[:size] * 3 + after,
                before + rng.randbytes(size) + after[size:],
                before + rng.choice(BYTES) + after,
                with_other_values(rng, data),
            )
        )
    return data


def in_pieces(rng, data):
    cuts = sorted(rng.randrange(len(data) + 1) for _ in range(rng.randrange(4)))
    return [data[start:end] for start, end in pairwise([0, *cuts, len(data)]) if start < end]
