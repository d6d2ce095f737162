"""The automata read a pattern as the validator does."""

from itertools import product

import pytest

from envclone.compat.json_schema.text_rules import pattern_rule
from envclone.compat.solver.automata import automaton_for
from envclone.compat.solver.patterns import outline_of

REGULAR = [
    "", "a", "^a", "a$", "^$", "$^", "^a|b$", "(^|b)a($|-)", "^(a|)+$", "^a*?b+?$", "^(?:ab){1,2}$", "^a{2,}$",
    "^(?<name>a)b?$", "^.$", r"^\.$", r"^\d\w$", r"^\D\W$", r"^\s$", r"^\S$", r"^[\s\d]$", r"^[^\s]$", r"^[^\W]$",
    "^[a-]$", "^[-a]$", "^[a-b-0]$", r"^[\]\\]$", "^[.^$]$", "^[^^]$", "^[a&&b]$", r"^\u00e9$", r"^[\x61-\x62]$",
    r"^[\S]$", r"^[^\Sa]$", r"^\cJ$", r"^\/\-$", r"^\n$", "^é😀$", "a]", "^[+--]$",
]  # fmt: skip
IRREGULAR = ["(?=a)", "(?!a)", "(?<=a)b", "(?<!a)b", r"(a)\1", r"\ba", r"\p{L}", "(?i)a", "[[:alpha:]]", "a{99999}"]
LETTERS = "ab0-.,/^]\\&_ \n\r\xa0\x85\u2028\ufeffé٣😀"
TEXTS = ["abab", "aaa", "bab", *("".join(letters) for size in range(3) for letters in product(LETTERS, repeat=size))]


def accepts(automaton, text):
    states = automaton.start()
    for letter in text:
        states = automaton.step(states, letter)
    return automaton.ends(states, not text)


@pytest.mark.parametrize("pattern", REGULAR)
def test_the_automaton_agrees_with_the_validator(pattern):
    automaton, rule = automaton_for(pattern), pattern_rule(pattern)
    assert [text for text in TEXTS if accepts(automaton, text) != rule.test(text)] == []


@pytest.mark.parametrize("pattern", ["^(?!a(b|0)).b?$", "(?<=a)b", r"^a\b.$", r"^[^\p{L}]\P{L}$", "^(a(?=b)|0)+.$"])
def test_an_outline_matches_all_that_its_pattern_does(pattern):
    automaton, rule = automaton_for(outline_of(pattern)), pattern_rule(pattern)
    matching = list(filter(rule.test, TEXTS))
    assert matching
    assert all(accepts(automaton, text) for text in matching)


@pytest.mark.parametrize("pattern", IRREGULAR)
def test_what_is_not_understood_is_not_guessed(pattern):
    assert automaton_for(pattern) is None
