"""An exploration, from experiment files to the files of what it found."""

import os
import random
import shlex
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from envclone.api.cloning import SEEDS
from envclone.api.consent import NO_CONSENT, Consent
from envclone.api.envers import Replacements, replacing, unused_replacements
from envclone.api.exploring.files import FOUND, require_writable, write_failure
from envclone.api.exploring.permits import BY_POLICY, Permit
from envclone.api.exploring.running import Clock, Runner, Version
from envclone.api.halts import watch_for_halt
from envclone.api.pool import Pool, affordable
from envclone.api.reading import sound_project
from envclone.clones.making import Progress
from envclone.load.chosen_cluster import chosen_context
from envclone.load.layout import shown_path
from envclone.load.text import read_text
from envclone.load.validation import MOST_MEGABYTES
from envclone.model.errors import EnvcloneError, PolicyError
from envclone.trials.exploring.observing import doses_for, idle_edges, probed_expectations, sites_of
from envclone.trials.exploring.result import Cell, Exploration, Failure, add_search
from envclone.trials.exploring.search import Search
from envclone.trials.exploring.space import Outcome, Site

DEFAULT_BUDGET = 300.0


@dataclass(frozen=True)
class Options:
    budget: float | None = None
    seed: int | None = None
    runtime: str | None = None
    with_: Replacements = ()
    consent: Consent = NO_CONSENT
    progress: Progress = lambda subject, text, done: None
    cancelled: Callable[[], bool] = lambda: False
    red: bool = True
    """Without it, red faults are left untried whatever the policy says."""
    output: Path | None = None


def explore(root: Path, experiment: Path, options: Options) -> Exploration:
    """Search for `budget` seconds, or until `cancelled`, and write each failure to a new file in `output`."""
    explorer = Explorer(root, options)
    system, (plan,) = sound_project(root, [root / experiment], options.runtime, replacing(options.with_))
    explorer.result.warnings += map(str, unused_replacements(system, plan.constellation))
    explorer.search((system, plan))
    return explorer.result


class Explorer:
    """Searches experiments in turn, within one budget."""

    def __init__(self, root: Path, options: Options) -> None:
        self.result = Exploration(random.SystemRandom().randrange(SEEDS) if options.seed is None else options.seed)
        self._root, self._options, self._began = root, options, time.monotonic()
        self._out = Path(os.path.normpath(root / (options.output or FOUND)))
        require_writable(self._out)

    def search(
        self,
        version: Version,
        *,
        share: float = 1.0,
        touched: Collection[str] | None = None,
        parent: Version | str | None = None,
    ) -> None:
        """It gets that `share` of the time that is left. What it found is written however it ends."""
        (system, plan), options, result = version, self._options, self.result
        name = plan.experiment.origin.file
        source = read_text(system.definition.root / name, name, MOST_MEGABYTES)
        if plan.faults and touched is None:
            result.warnings.append(f"the faults of {name} were set aside, and the rest of it was used")
        permit = Permit(plan, options.consent, options.progress, red=options.red)
        watch_for_halt(name)
        asked = time.monotonic()
        permit.begin()
        self._began += time.monotonic() - asked  # A person may have been asked.
        left = (DEFAULT_BUDGET if options.budget is None else options.budget) - (time.monotonic() - self._began)
        clock, search = Clock(left, share, result.seed, options.cancelled), None
        pool = Pool(affordable(plan.constellation), options.consent, cleared=True)
        runner = Runner(pool, version, parent, permit)
        try:
            with pool:
                options.progress("clean run", "running", False)
                if search := self._search_from(runner.clean(clock), runner, version, permit, touched):
                    result.complete &= runner.search(search, clock, options.progress)
        except (EnvcloneError, KeyboardInterrupt):
            self._keep(name, source, search, runner)
            written = [failure.experiment for failure in result.failures if failure.experiment]
            if written:
                options.progress("found so far", ", ".join(written), True)
            raise
        self._keep(name, source, search, runner)

    def _search_from(
        self, clean: Outcome | None, runner: Runner, version: Version, permit: Permit, touched: Collection[str] | None
    ) -> Search | None:
        plan, result = version[1], self.result
        name, system = plan.experiment.origin.file, plan.constellation
        if clean is None:
            result.complete, result.unexplored[name] = False, "the budget ended before a run with no faults did"
            return None
        why = f" ({clean.reason})" if clean.verdict == "inconclusive" else ""
        self._options.progress("clean run", f"{clean.verdict}{why}; edges in use: {len(clean.edges)}", True)
        if not clean.is_unbroken:
            result.unexplored[name] = f"with no faults it is already {clean.verdict}: {clean.reason}"
        # An audit goes on, to see whether the parent is refuted too.
        if runner.evidence is None or clean.verdict == "invalid" or (clean.broken and touched is None):
            return None

        def is_wanted(site: Site) -> bool:
            return clean.is_unbroken and (touched is None or not site.services.isdisjoint(touched))

        result.map += [
            Cell(name, site.target, kind, "untried", "no call crossed it")
            for site in filter(is_wanted, dict.fromkeys(idle_edges(clean.edges, system)))
            for kind in site.kinds
        ]
        sites, doses = list(filter(is_wanted, sites_of(clean, system))), doses_for(plan, runner.evidence)
        search = Search(sites, clean, doses, probed_expectations(plan), permit.refusal, has_parent=touched is not None)
        allowed = tuple(fault for fault in search.singles if fault not in search.refused)
        if not allowed and (refusal := next((each for each in search.refused.values() if BY_POLICY in each), None)):
            raise PolicyError(f"no fault may be tried on {name}; of the first, {refusal}")
        permit.announce(allowed)
        return search

    def _keep(self, name: str, source: str, search: Search | None, runner: Runner) -> None:
        result, before = self.result, len(self.result.failures)
        if search:
            add_search(result, name, search)
        result.failures[before:] = [self._written(failure, source) for failure in result.failures[before:]]
        result.tried += runner.tried
        result.seconds = round(time.monotonic() - self._began, 3)

    def _written(self, failure: Failure, source: str) -> Failure:
        try:
            name = shown_path(write_failure(self._out, source, failure), self._root)
        except OSError as error:
            self.result.warnings.append(f"a failure could not be written to {self._out}: {error.strerror}")
            return failure
        runtime = ["--runtime", self._options.runtime] if self._options.runtime else []
        runtime += ["--context", context] if (context := chosen_context()) else []
        versions = [f"--with={service}@{ref}" for service, ref in replacing(self._options.with_).replaced.items()]
        rerun = shlex.join(["envclone", "trial", name, "--seed", str(failure.seed), *runtime, *versions])
        return replace(failure, experiment=name, rerun=rerun)
