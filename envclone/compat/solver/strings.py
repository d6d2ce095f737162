"""Building a short, readable string that meets some constraints."""

from collections.abc import Iterator, Sequence

from envclone.compat.limits import MOST_WITNESS_CHARACTERS
from envclone.compat.solver.constraints import Among, Constraint, TextRule, size_range
from envclone.compat.solver.finder import Finder, Found
from envclone.compat.solver.string_formats import STRING_FORMATS

# Tried before any automaton is built. Between them they fail every standard format.
PLAIN_STRINGS = ("a", "b", "c", "", "0", "A", "a b", "{(")
MOST_GUESSES = 20


def build_string(constraints: Sequence[Constraint], finder: Finder) -> Found | None:
    least, most = size_range(constraints)
    rules = [constraint for constraint in constraints if isinstance(constraint, TextRule)]
    stated = {(rule.keyword, rule.argument, rule.wanted) for rule in rules}
    if least > most or any((keyword, argument, not wanted) in stated for keyword, argument, wanted in stated):
        return None
    # No string can be shown to break a format that nothing here knows.
    unknowable = [rule for rule in rules if rule.check is None and not rule.wanted]
    constraints = [constraint for constraint in constraints if constraint not in unknowable]
    for text in _candidates(constraints, finder):
        finder.budget.spend(len(constraints))
        if all(constraint.holds(text, finder.budget) for constraint in constraints):
            if not unknowable:
                return Found(text)
            finder.doubt(f"one side states the format {unknowable[0].argument!r}, which envclone cannot test")
            break
    return None


def _candidates(constraints: Sequence[Constraint], finder: Finder) -> Iterator[str]:
    """Strings among which one meets the constraints if any does, unless a doubt is raised."""
    lists = [constraint for constraint in constraints if isinstance(constraint, Among)]
    if allowed := [among.values for among in lists if among.wanted]:
        yield from min(allowed, key=len)
        return
    least, _ = size_range(constraints)
    if least > MOST_WITNESS_CHARACTERS:
        finder.doubt(f"a witness would be longer than the limit of {MOST_WITNESS_CHARACTERS:,} characters")
        return
    rules = [constraint for constraint in constraints if isinstance(constraint, TextRule)]
    for rule in rules:
        if rule.keyword == "format" and rule.wanted and rule.argument in STRING_FORMATS:
            example = STRING_FORMATS[rule.argument].example
            yield from (example, example.ljust(least, "a"), example.rjust(least, "a"))
    yield from (text.ljust(least, "a") for text in PLAIN_STRINGS)
    yield from _matching(rules, {text for among in lists for text in among.values}, size_range(constraints), finder)


def _matching(rules: list[TextRule], excluded: set[str], sizes: tuple[int, float], finder: Finder) -> Iterator[str]:
    """The shortest strings that meet every rule that is a regular language."""
    from envclone.compat.solver.automata import automaton_for, shortest_string
    from envclone.compat.solver.patterns import outline_of

    languages, irregular = [], []
    for rule in rules:
        if rule.keyword == "pattern" and (automaton := automaton_for(rule.argument)):
            languages.append((automaton, rule.wanted))
        elif rule.check:
            irregular.append(f"the {rule.keyword} {rule.argument!r}")
            known = STRING_FORMATS.get(rule.argument) if rule.keyword == "format" else None
            looser = outline_of(rule.argument) if rule.keyword == "pattern" else known.outline if known else ""
            if rule.wanted and looser and (outline := automaton_for(looser)):
                languages.append((outline, True))
    for _ in range(MOST_GUESSES if irregular else 1):
        if (text := shortest_string(languages, excluded, *sizes, finder.budget)) is None:
            return
        yield text
        excluded.add(text)
    finder.doubt(
        f"envclone cannot tell which strings meet {' and '.join(dict.fromkeys(irregular)) or 'these patterns'}"
    )
