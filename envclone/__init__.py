"""Clone a system of services, break it on purpose, and learn whether a hypothesis held.

What is not named in `__all__` is private.
"""

from importlib import import_module

# The command line and the keeper import this package first, so it loads nothing until a name is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from envclone.api.checking import CheckResult
    from envclone.api.clone import Clone
    from envclone.api.pool.lending import ClonePool
    from envclone.api.project import Project
    from envclone.compat.check import check_compat
    from envclone.compat.result import Compatibility
    from envclone.model.errors import CloneError, EnvcloneError, IncompatibleError, InputError, PolicyError
    from envclone.trials.result import TrialResult

__version__ = "0.1.0"
__all__ = [
    "CheckResult",
    "Clone",
    "CloneError",
    "ClonePool",
    "Compatibility",
    "EnvcloneError",
    "IncompatibleError",
    "InputError",
    "PolicyError",
    "Project",
    "TrialResult",
    "check_compat",
]
_MODULES = {
    "CheckResult": "api.checking",
    "Clone": "api.clone",
    "ClonePool": "api.pool.lending",
    "Compatibility": "compat.result",
    "Project": "api.project",
    "TrialResult": "trials.result",
    "check_compat": "compat.check",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'envclone' has no attribute {name!r}")
        return getattr(import_module(f"envclone.{_MODULES.get(name, 'model.errors')}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


del TYPE_CHECKING
