"""One path through the alternatives of a formula."""

from dataclasses import dataclass

from envclone.compat.limits import Budget
from envclone.compat.solver.constraints import Constraint
from envclone.compat.solver.formula import AllOf, AnyOf, Deferred, Formula, Kind, Not, OfKind, Opaque


@dataclass(frozen=True)
class Branch:
    """What is settled on one path through the alternatives, and what is still open."""

    kinds: Kind
    constraints: tuple[Constraint, ...] = ()
    choices: tuple[AnyOf, ...] = ()
    opaque: tuple[Opaque, ...] = ()

    def narrowed(self, formula: Formula, budget: Budget, settles: AnyOf | None = None) -> "Branch":
        kinds, constraints, opaque = self.kinds, list(self.constraints), list(self.opaque)
        choices: list[AnyOf] = []
        waiting = [formula]
        while waiting and kinds:
            budget.spend()
            match part := waiting.pop():
                case OfKind():
                    kinds &= part.kinds
                case Constraint():
                    constraints.append(part)
                case Not():
                    waiting.append(part.inner.complement())
                case Deferred():
                    waiting.append(part.target)
                case AllOf() | AnyOf(parts=(_,)):
                    waiting.extend(reversed(part.parts))
                case AnyOf(parts=()):
                    kinds = Kind(0)
                case AnyOf():
                    choices.append(part)
                case Opaque():
                    opaque.append(part)
        choices.extend(choice for choice in self.choices if choice is not settles)
        return Branch(kinds, tuple(constraints), tuple(choices), tuple(opaque))
