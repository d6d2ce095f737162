"""One clone's run, read through the sources that `observe` declares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from envclone.graph.plan import Edge, FaultPlan
from envclone.model.observe import Observe
from envclone.model.observe_sources import EdgeSource, PollSource, ReferenceSource, ReplySource, Source
from envclone.trials.observing.layout import Layout
from envclone.trials.observing.measured import NotMeasurableError
from envclone.trials.observing.run import Crossing, Run
from envclone.trials.observing.values import find, same

FORWARD_THE_ITEM = "have each service pass on the `traceparent` header or the item's id"


@dataclass(frozen=True, repr=False)
class Sighting:
    """One reply, exchange or poll in which a source was looked for."""

    at: float
    item: int | None
    is_found: bool
    value: Any
    """None if it was not found, or was null."""
    crossing: Crossing | None = None


@dataclass(repr=False)
class Readings:
    observe: Observe
    run: Run
    layout: Layout
    faults: Sequence[FaultPlan]
    items: range
    """Those that count: from the first fault's onset, unless the window is the whole run."""
    since: float
    """When counting begins."""
    onset: float
    is_partial: bool = False
    """The workload has not ended, or was cut short."""
    is_whole_run: bool = False
    _sightings: dict[Source, list[Sighting]] = field(default_factory=dict)

    @cached_property
    def until(self) -> float:
        """When the last item that counts ended. Recovery is healthy time, which must not dilute a measure."""
        return max((each.ended for each in self.run.passes[: self.items.stop]), default=self.run.began)

    def sightings(self, source: Source) -> list[Sighting]:
        """Of the whole run, by time."""
        if source not in self._sightings:
            self._sightings[source] = sorted(self._look_for(source), key=lambda sighting: sighting.at)
        return self._sightings[source]

    def found(self, source: Source) -> list[Sighting]:
        """Those that have it. To find it nowhere is more likely a misspelling than a fact."""
        if found := [sighting for sighting in self.sightings(source) if sighting.is_found]:
            return found
        raise self.never_found(source)

    def never_found(self, source: Source) -> NotMeasurableError:
        if self.sightings(source):
            return NotMeasurableError(f"`{source}` matched nothing")
        what = "exchange" if isinstance(source, EdgeSource) else "JSON reply"
        return NotMeasurableError(f"there was no {what} in which to read `{source}`")

    def counted(self, source: Source, *, may_be_absent: bool = False) -> list[Sighting]:
        """Its values for the items that count, or as polled while they ran."""
        sightings = self.sightings(source) if may_be_absent else self.found(source)
        present = [sighting for sighting in sightings if sighting.value is not None]
        if isinstance(source, PollSource):
            return [sighting for sighting in present if self.since <= sighting.at <= self.until]
        if any(sighting.crossing and self.is_unattributed(sighting.crossing) for sighting in present):
            raise NotMeasurableError(f"some exchanges of `{source}` belong to no known item; {FORWARD_THE_ITEM}")
        return [sighting for sighting in present if sighting.item is not None and sighting.item in self.items]

    def by_item(self, source: Source, *, may_be_absent: bool = False) -> dict[int, Any]:
        """The last value of each item that has one, in the items' order."""
        counted = self.counted(source, may_be_absent=may_be_absent)
        values = {sighting.item: sighting.value for sighting in counted if sighting.item is not None}
        return dict(sorted(values.items()))

    def answers(self, *, may_be_absent: bool = False) -> dict[int, Any]:
        assert self.observe.answer
        return self.by_item(self.observe.answer.source, may_be_absent=may_be_absent)

    def truths(self) -> dict[int, Any]:
        assert self.observe.truth
        return self.by_item(self.observe.truth)

    def correctness(self, *, may_be_absent: bool = False) -> dict[int, bool]:
        """For each item with a truth. A missing answer is wrong."""
        answers = self.answers(may_be_absent=may_be_absent)
        return {item: same(answers.get(item), truth, self.tolerance) for item, truth in self.truths().items()}

    def require_some_right(self) -> None:
        """Of the control. If `truth` names the wrong field, all is wrong in both clones, and no harm could show."""
        if (correct := self.correctness()) and not any(correct.values()):
            raise NotMeasurableError("no answer of the control equals its `truth`")

    @property
    def tolerance(self) -> float:
        return self.observe.answer.tolerance if self.observe.answer else 0.0

    def is_unattributed(self, crossing: Crossing) -> bool:
        """Whether it may have been for an item that counts, though none is known."""
        return crossing.item is None and not crossing.is_aside and bool(crossing.method) and self.counts(crossing)

    def counts(self, crossing: Crossing) -> bool:
        if crossing.item is not None:
            return crossing.item in self.items
        return crossing.ended >= self.since and crossing.began <= self.until

    def require_whole(self, matters: Callable[[Edge], bool]) -> None:
        for edge, why in sorted(self.run.gaps.items()):
            if matters(edge):
                raise NotMeasurableError(f"some traffic on {edge[0]} -> {edge[1]} was not seen: {why}")

    def require_faulted_edges(self) -> None:
        """So that every exchange that a fault changed is known."""
        self.require_whole(lambda edge: any(edge in fault.edges for fault in self.faults if fault.kind == "mutate"))

    def _look_for(self, source: Source) -> Iterator[Sighting]:
        if isinstance(source, EdgeSource):
            yield from self._on_edges(source)
        elif isinstance(source, PollSource):
            for poll in self.run.polls:
                if (reply := poll.replies.get(source.address)) is not None:
                    yield Sighting(poll.at, None, *find(source.json_path, reply))
        elif isinstance(source, ReplySource):
            for index, each in enumerate(self.run.passes):
                if each.reply is not None:
                    yield Sighting(each.ended, index, *find(source.json_path, each.reply))
        elif isinstance(source, ReferenceSource):
            for index, each in enumerate(self.run.passes):
                values = each.item if source.scope == "item" else each.saved
                # An empty cell of a CSV file is no value.
                value = None if source.scope == "item" and values.get(source.name) == "" else values.get(source.name)
                yield Sighting(each.ended, index, source.name in values, value)

    def _on_edges(self, source: EdgeSource) -> Iterator[Sighting]:
        self.require_whole(lambda edge: self.layout.covers(source.target, edge))
        for crossing in self.run.crossings:
            if not (crossing.method and self.layout.covers(source.target, crossing.edge)):
                continue
            if source.method not in (None, crossing.method):
                continue
            if source.path and not fnmatchcase(crossing.path.partition("?")[0], source.path):
                continue
            if source.side == "request" and crossing.reached_callee:
                yield Sighting(crossing.began, crossing.item, *find(source.json_path, crossing.request.json), crossing)
            elif source.side == "reply" and crossing.reply:
                yield Sighting(crossing.ended, crossing.item, *find(source.json_path, crossing.reply.json), crossing)


def is_acknowledged(crossing: Crossing) -> bool:
    """The callee took it, and said so."""
    return crossing.reached_callee and crossing.status is not None and 200 <= crossing.status < 300
