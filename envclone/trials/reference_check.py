"""Whether each ${...} in an experiment will have a value when it is needed."""

from envclone.graph.referents import find_referent
from envclone.graph.system import System
from envclone.model.errors import Location, Problem
from envclone.model.experiment import Experiment
from envclone.model.observe_sources import ReferenceSource
from envclone.model.origin import KeyPath
from envclone.model.references import references_in
from envclone.model.suggest import suggest
from envclone.model.workload import CommandStep, Step
from envclone.trials.items import PackedItems
from envclone.trials.parts import commands_in, sources_in, steps_in


class ReferenceCheck:
    def __init__(self, experiment: Experiment, constellation: System, items: PackedItems) -> None:
        self.problems: list[Problem] = []
        self.variables: dict[str, Location] = {}
        self._experiment, self._constellation, self._items = experiment, constellation, items
        self._workload, self._at = experiment.workload, experiment.origin.at

    def run(self) -> None:
        saved: set[str] = set()
        for keys, step in steps_in(self._experiment):
            if isinstance(step, CommandStep):
                self._check_text((*keys, "command"), step.command, saved)
                continue
            request = step.request
            parts = {"path": request.path, "headers": request.headers, "json": request.json_body}
            for key, value in (parts | {"form": request.form, "body": request.body}).items():
                self._check_text((*keys, "request", key), value, saved, in_pass=keys[0] == "workload")
            self._check_text((*keys, "ok", "json"), step.ok.json_checks, saved, in_pass=keys[0] == "workload")
            saved.update(step.save)
        for keys, source in sources_in(self._experiment):
            if isinstance(source, ReferenceSource):
                self._check_text(keys, source.text, saved, in_pass=not self._workload.command)
        saved_before = {name for step in self._experiment.before if isinstance(step, Step) for name in step.save}
        for keys, command, _ in commands_in(self._experiment):
            if keys[0] != "before":
                self._check_text((*keys, "command"), command, saved_before)

    def _check_text(self, keys: KeyPath, value: object, saved: set[str], *, in_pass: bool = False) -> None:
        for name in references_in(value):
            kind, _, key = name.partition(".")
            if kind == "env":
                self.variables[key] = self._at(*keys)
            elif kind == "item" and in_pass:
                self._check_item(key, keys)
            elif mistake := self._reference_mistake(name, saved):
                self._report("unknown-reference", f"${{{name}}}: {mistake}", *keys)

    def _reference_mistake(self, name: str, saved: set[str]) -> str | None:
        kind, _, key = name.partition(".")
        if kind == "item":
            return "only the workload's requests have an item"
        if kind == "saved":
            return None if key in saved else f"no earlier step saves {key!r}; {suggest(key, saved)}"
        if kind == "self":
            return None if key == "python" else "in an experiment, `self` has only ${self.python}"
        try:
            find_referent(name, self._constellation.contracts, None)
        except LookupError as error:
            return str(error)
        return None

    def _check_item(self, key: str, keys: KeyPath) -> None:
        items = self._items
        if not any(key in item for item in items):
            first = items[0] if items else {}
            # Made-up ids must not take the place of a column called ID.
            if key != "id" or any(name.strip().casefold() == "id" for name in first):
                fields = {"id", *first} - {key}
                self._report(
                    "unknown-reference", f"${{item.{key}}}: no item has {key!r}; {suggest(key, fields)}", *keys
                )
            return
        for line, item in zip(items.lines, items, strict=True):
            breaks_header = keys[-1] == "headers" and not str(item.get(key, "")).isprintable()
            if key not in item or breaks_header:
                flaw = f"{key!r} holds a control character" if breaks_header else f"this item has no {key!r}"
                location = Location(self._workload.items or "", line)
                self.problems.append(Problem("invalid-items", f"{flaw}, and {self._at(*keys)} uses it", location))
                return

    def _report(self, code: str, message: str, *keys: str | int) -> None:
        self.problems.append(Problem(code, message, self._at(*keys)))
