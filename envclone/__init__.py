"""Clone a system of services, break it on purpose, and learn whether a hypothesis held.

What is not named in `__all__` is private.
"""

# The command line and the keeper import this package first, so it loads nothing until a name is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from envclone.api.checking import CheckResult
    from envclone.api.clone import Clone, Fault
    from envclone.api.pool.lending import ClonePool
    from envclone.api.project import Project
    from envclone.compat.check import check_compat
    from envclone.compat.result import Compatibility
    from envclone.model.errors import CloneError, EnvcloneError, IncompatibleError, InputError, PolicyError, Problem
    from envclone.trials.comparing.result import Comparison
    from envclone.trials.exploring.result import Exploration
    from envclone.trials.result import TrialResult

__version__ = "0.1.0"
__all__ = [
    "CheckResult",
    "Clone",
    "CloneError",
    "ClonePool",
    "Comparison",
    "Compatibility",
    "EnvcloneError",
    "Exploration",
    "Fault",
    "IncompatibleError",
    "InputError",
    "PolicyError",
    "Problem",
    "Project",
    "TrialResult",
    "check_compat",
]
_MODULES = {
    "CheckResult": "api.checking",
    "Clone": "api.clone",
    "ClonePool": "api.pool.lending",
    "Comparison": "trials.comparing.result",
    "Compatibility": "compat.result",
    "Exploration": "trials.exploring.result",
    "Fault": "api.clone",
    "Project": "api.project",
    "TrialResult": "trials.result",
    "check_compat": "compat.check",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module 'envclone' has no attribute {name!r}")
        return getattr(import_module(f"envclone.{_MODULES.get(name, 'model.errors')}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


del TYPE_CHECKING
