"""The automata read a pattern as the validator does."""

from itertools import product
from random import Random

import pytest
from jsonschema_rs import ValidationError

from envclone.compat.check import check_compat
from envclone.compat.json_schema.text_rules import pattern_rule
from envclone.compat.json_schema.validity import respell_patterns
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
ATOMS = [*"ab0.^$-]}&é😀", *(rf"\{letter}" for letter in "dDwWsSbBn.-/\\"), r"\x61", r"\cJ", r"\p{L}"]
IN_SETS = [*"ab0-^[.$|é", "a-c", "&&", "--", "+-.", *(rf"\{letter}" for letter in "dDwWsSbn]\\")]
GROUPS = ["", "", "?:", "?<n>", "?=", "?!", "?<=", "?i:"]
REPEATS = [""] * 8 + ["*", "+", "?", "*?", "+?", "??", "{2}", "{2}?", "{0}", "{1,2}?", "{2,}"]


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


@pytest.mark.parametrize("pattern", [r"^(?!x)\w+}?$", r"^(?!x)\w+]?$", r"^(?!x)\w{1,2}[\w-.]?]?$"])
def test_a_word_stays_ascii_beside_lookaround_and_a_stray_bracket(pattern):
    verdicts = [check_compat({"const": text}, {"pattern": pattern}).verdict for text in ("e", "é")]
    assert verdicts == ["compatible", "incompatible"]


def random_pattern(rng, depth=1):
    def atom():
        if (draw := rng.random()) < 0.25:
            return f"[{rng.choice(['', '^'])}{''.join(rng.choices(IN_SETS, k=rng.randint(1, 3)))}]"
        if draw < 0.45 and depth:
            return f"({rng.choice(GROUPS)}{random_pattern(rng, depth - 1)})"
        return rng.choice(ATOMS)

    def repeated(part):
        """ECMA-262 repeats no assertion."""
        return part if part.startswith(("^", "$", r"\b", r"\B", "(?=", "(?!", "(?<=")) else part + rng.choice(REPEATS)

    choices = range(rng.choice([1, 1, 2]))
    return "|".join("".join(repeated(atom()) for _ in range(rng.randint(0, 2))) for _ in choices)


@pytest.mark.parametrize("count", [100, pytest.param(5000, marks=pytest.mark.soak)])
def test_generated_patterns_are_read_as_the_validator_reads_them(count):
    rng, texts = Random(0), ["", *LETTERS, "aa", "ab", "a0", "b-", "aaa", "a\n"]
    for _ in range(count):
        pattern = rng.choice(["{}", "^(?:{})$"]).format(random_pattern(rng))
        respell_patterns(schema := {"pattern": pattern})
        exact = automaton_for(pattern := schema["pattern"])
        try:
            matching = set(filter(pattern_rule(pattern).test, texts))
        except ValidationError:
            continue
        if automaton := exact or automaton_for(outline_of(pattern)):
            accepted = {text for text in texts if accepts(automaton, text)}
            assert accepted == matching if exact else accepted >= matching, pattern
