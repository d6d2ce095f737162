"""One path through the alternatives of a formula."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from envclone.compat.limits import Budget
from envclone.compat.solver.constraints import Constraint
from envclone.compat.solver.formula import AllOf, AnyOf, Deferred, Formula, Kind, Not, OfKind, Opaque

Settled = Mapping[Formula, bool]


@dataclass(frozen=True)
class Branch:
    """What is settled on one path through the alternatives, and what is still open."""

    kinds: Kind
    constraints: tuple[Constraint, ...] = ()
    choices: tuple[AnyOf, ...] = ()
    opaque: tuple[Opaque, ...] = ()
    settled: Settled = field(default_factory=dict)
    """The subschemas that the value must meet, or must fail. One that both sides have cancels without being opened."""

    def narrowed(self, formula: Formula, budget: Budget, settles: AnyOf | None = None) -> "Branch":
        kinds, constraints, opaque, settled = self.kinds, list(self.constraints), list(self.opaque), dict(self.settled)
        choices: list[AnyOf] = []
        waiting = [formula]
        while waiting and kinds:
            budget.spend()
            match part := waiting.pop():
                case OfKind():
                    kinds &= part.kinds
                case Constraint():
                    constraints.append(part)
                case (Deferred() as named) | Not(inner=Deferred() as named):
                    wanted = part is named
                    if named not in settled:
                        waiting.append(named.target if wanted else ~named.target)
                    if settled.setdefault(named, wanted) != wanted:
                        kinds = Kind(0)
                case Not():
                    waiting.append(part.inner.complement())
                case AllOf() | AnyOf(parts=(_,)):
                    waiting.extend(reversed(part.parts))
                case AnyOf(parts=()):
                    kinds = Kind(0)
                case AnyOf():
                    choices.append(part)
                case Opaque():
                    opaque.append(part)
        choices.extend(choice for choice in self.choices if choice is not settles)
        if kinds and len(settled) > len(self.settled):
            truths = [_truth(choice, settled, budget) for choice in choices]
            kinds = Kind(0) if False in truths else kinds
            choices = [choice for choice, truth in zip(choices, truths, strict=True) if truth is None]
        return Branch(kinds, tuple(constraints), tuple(choices), tuple(opaque), settled)


def _truth(formula: Formula, settled: Settled, budget: Budget) -> bool | None:
    """Whether the formula holds, if what is settled is enough to tell."""
    if isinstance(formula, Not):
        inner = _truth(formula.inner, settled, budget)
        return None if inner is None else not inner
    if not isinstance(formula, (AllOf, AnyOf)):
        return settled.get(formula)
    budget.spend()
    decisive = isinstance(formula, AnyOf)
    result: bool | None = not decisive
    for part in formula.parts:
        if (truth := _truth(part, settled, budget)) is decisive:
            return decisive
        if truth is None:
            result = None
    return result
