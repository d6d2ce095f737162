"""Building the number nearest to zero that meets some constraints."""

import math
import sys
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import count

from envclone.compat.solver.constraints import Among, AtLeast, Constraint, MultipleOf, exact
from envclone.compat.solver.finder import Finder, Found
from envclone.compat.solver.formula import Kind

MOST_TRIES = 1000
DECIMAL_STEPS = (Fraction(1, 2), *(Fraction(1, 10**digits) for digits in range(1, 20)))


def build_number(kind: Kind, constraints: Sequence[Constraint], finder: Finder) -> Found | None:
    constraints = [*constraints, MultipleOf(Fraction(1), wanted=kind is not Kind.FRACTION)]
    for number in _candidates(constraints, finder):
        finder.budget.spend(len(constraints))
        if not all(constraint.holds(number, finder.budget) for constraint in constraints):
            continue
        if kind is Kind.INTEGER:
            return Found(int(number))
        if abs(number) <= sys.float_info.max and exact(float(number)) == number:
            return Found(float(number))
        finder.doubt("the numbers in question need more precision than a float has")
    return None


def _candidates(constraints: Sequence[Constraint], finder: Finder) -> Iterator[Fraction]:
    """Numbers among which one meets the constraints if any does, unless a doubt is raised."""
    lists = [c for c in constraints if isinstance(c, Among)]
    if allowed := [among.values for among in lists if among.wanted]:
        yield from min(allowed, key=len)
        return
    low = max((c.limit for c in constraints if isinstance(c, AtLeast) and c.wanted), default=None)
    high = min((c.limit for c in constraints if isinstance(c, AtLeast) and not c.wanted), default=None)
    if low is not None and high is not None and low >= high:
        yield low
        return
    multiples = [c for c in constraints if isinstance(c, MultipleOf)]
    divisors = [multiple.divisor for multiple in multiples if multiple.wanted]
    steps = [reduce(_least_common_multiple, divisors)] if divisors else DECIMAL_STEPS
    tries, cut_short = MOST_TRIES + sum(len(among.values) for among in lists), not divisors
    for step in steps:
        if any(step % multiple.divisor == 0 for multiple in multiples if not multiple.wanted):
            continue
        for tried, number in enumerate(_multiples(step, low, high)):
            if tried > tries:
                cut_short = True
                break
            yield number
    if cut_short:
        finder.doubt("no number was found that tells the bounds and multiples apart")


def _least_common_multiple(a: Fraction, b: Fraction) -> Fraction:
    return Fraction(math.lcm(a.numerator, b.numerator), math.gcd(a.denominator, b.denominator))


def _multiples(step: Fraction, low: Fraction | None, high: Fraction | None) -> Iterator[Fraction]:
    """The multiples of `step` from `low` to `high`, outward from zero."""
    first = -math.inf if low is None else math.ceil(low / step)
    last = math.inf if high is None else math.floor(high / step)
    start = int(max(first, min(0, last)))
    for distance in count():
        factors = [k for k in dict.fromkeys((start + distance, start - distance)) if first <= k <= last]
        if not factors:
            return
        yield from (factor * step for factor in factors)
