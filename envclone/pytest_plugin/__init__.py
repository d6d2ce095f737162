"""The pytest plugin. Every pytest loads it, so the rest of envclone is imported only by a fixture that is used.

For the same reason it must load in any pytest that is installed beside envclone, however old.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import pytest

if TYPE_CHECKING:
    from envclone import Clone, Fault, Project
    from envclone.pytest_plugin.faults import Faults
    from envclone.pytest_plugin.run import Run

_RUNS: WeakKeyDictionary[pytest.Config, Run] = WeakKeyDictionary()
_FAULTS: dict[pytest.Item, Faults] = {}
_SETTINGS = {
    "project": ("DIR", "the project's folder; default: the project at or above pytest's rootdir"),
    "services": ("NAMES", "the services to clone, with all that they need; default: all"),
    "runtime": ("RUNTIME", "the runtime of the clone; default: the project's"),
    "from": ("SNAPSHOT", "a snapshot that the clone starts from, and is reset to"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("envclone")
    for name, (metavar, meaning) in _SETTINGS.items():
        group.addoption(f"--envclone-{name}", metavar=metavar, help=meaning)
        parser.addini(f"envclone_{name}", meaning)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Reached only if the test's own code raised nothing."""
    if item in _FAULTS:
        _FAULTS[item].require_all_fired()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    outcome = yield
    if outcome.excinfo or item.config not in _RUNS or not (report := outcome.get_result()).failed:
        return
    # Only the request knows of fixtures that were asked for through `getfixturevalue`.
    if "_envclone_run" in getattr(getattr(item, "_request", None) or item, "fixturenames", ()):
        report.sections += _RUNS[item.config].evidence()


@pytest.fixture(scope="session")
def envclone_project(pytestconfig: pytest.Config) -> Project:
    """The envclone project."""
    from envclone import Project
    from envclone.pytest_plugin.run import plain_failures

    if given := pytestconfig.getoption("envclone_project"):
        folder = pytestconfig.invocation_params.dir / given
    elif pytestconfig.inipath and (given := pytestconfig.getini("envclone_project")):
        folder = pytestconfig.inipath.parent / given
    else:
        folder = pytestconfig.rootpath / pytestconfig.getini("envclone_project")
    with plain_failures():
        return Project.load(folder)


@pytest.fixture(scope="session")
def envclone_options() -> dict[str, Any]:
    """Override it to pass more keywords to `Project.clone`, such as `with_` or `ttl`."""
    return {}


@pytest.fixture(scope="session")
def envclone_seed() -> Callable[[Clone], object] | None:
    """Override it to return a function that fills the new clone. Each test then starts from what that stored."""
    return None


@pytest.fixture(scope="session")
def _envclone_started(
    pytestconfig: pytest.Config, envclone_project: Project, envclone_options: dict[str, Any]
) -> Iterator[Run]:
    from envclone.pytest_plugin.run import Run, plain_failures

    services = pytestconfig.getoption("envclone_services") or pytestconfig.getini("envclone_services")
    options = dict(envclone_options)
    for name, keyword in (("envclone_runtime", "runtime"), ("envclone_from", "from_")):
        options[keyword] = pytestconfig.getoption(name) or options.get(keyword) or pytestconfig.getini(name) or None
    # A list in pyproject.toml's `ini_options` arrives as it is.
    names = (services if isinstance(services, str) else " ".join(services)).replace(",", " ").split()
    start = partial(envclone_project.clone, *names, **options)
    with plain_failures(), start() as clone:
        _RUNS[pytestconfig] = Run(clone, start, is_live=bool(options.get("live")))
        yield _RUNS[pytestconfig]


@pytest.fixture(scope="session")
def _envclone_run(_envclone_started: Run, envclone_seed: Callable[[Clone], object] | None) -> Run:
    """Apart from the start, so that the logs are still there for the report of a seed that fails."""
    if envclone_seed:
        _envclone_started.seed(envclone_seed)
    return _envclone_started


@pytest.fixture(scope="session")
def envclone_session(_envclone_run: Run) -> Clone:
    """The run's clone, as earlier tests left it. Under xdist, each worker has its own."""
    return _envclone_run.shared()


@pytest.fixture
def envclone_clone(_envclone_run: Run) -> Clone:
    """The run's clone, reset for this test: its first state, fresh processes, no faults and empty logs.

    One that cannot be reset, or has ended, is replaced by a new one at other addresses.
    """
    return _envclone_run.fresh()


@pytest.fixture
def envclone_fault(
    request: pytest.FixtureRequest, envclone_clone: Clone
) -> Iterator[Callable[..., AbstractContextManager[Fault]]]:
    """`with envclone_fault(kind, target, **settings):` holds a fault, and fails the test if it never fired."""
    from envclone.pytest_plugin.faults import Faults

    _FAULTS[request.node] = Faults(envclone_clone)
    yield _FAULTS[request.node].hold
    del _FAULTS[request.node]


@pytest.fixture
def envclone_env(envclone_clone: Clone, monkeypatch: pytest.MonkeyPatch) -> dict[str, str]:
    """Puts the clone's ENVCLONE_* variables and AWS settings in `os.environ`, in place of your own AWS account's."""
    from envclone.cloud.addresses import leads_to_an_account

    for name in [name for name in os.environ if leads_to_an_account(name)]:
        monkeypatch.delenv(name)
    for name, value in (variables := envclone_clone.env).items():
        monkeypatch.setenv(name, value)
    return variables
