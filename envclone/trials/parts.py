"""An experiment's steps, sources and commands, each with the keys under which it is written."""

from collections.abc import Iterator

from envclone.model.experiment import Experiment
from envclone.model.observe_sources import Source
from envclone.model.origin import KeyPath
from envclone.model.workload import CommandStep, Step


def steps_in(experiment: Experiment) -> Iterator[tuple[KeyPath, Step | CommandStep]]:
    yield from ((("before", index), step) for index, step in enumerate(experiment.before))
    for index, step in enumerate(experiment.workload.all_steps):
        yield ("workload", "steps", index) if experiment.workload.steps else ("workload",), step


def sources_in(experiment: Experiment) -> Iterator[tuple[KeyPath, Source]]:
    if observe := experiment.observe:
        yield from ((("observe", *keys), source) for keys, source in observe.sources())


def commands_in(experiment: Experiment) -> Iterator[tuple[KeyPath, object, str | None]]:
    """Each with the service that it runs in."""
    for keys, step in steps_in(experiment):
        if isinstance(step, CommandStep):
            yield keys, step.command, step.service
    yield ("workload",), experiment.workload.command, experiment.workload.service
    yield from ((("probes", name), probe.command, probe.service) for name, probe in experiment.probes.items())
