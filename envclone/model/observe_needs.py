"""What a trial must collect so that some measures of AI systems can be worked out."""

from collections.abc import Iterable
from dataclasses import dataclass

from envclone.model.observe import Observe
from envclone.model.observe_measures import AI_MEASURES
from envclone.model.observe_sources import EdgeSource, PollSource
from envclone.model.target import Target


@dataclass(frozen=True)
class Needs:
    edges: tuple[Target, ...]
    every_edge: bool
    polls: tuple[PollSource, ...]
    """One for each address."""
    control: bool


def needs_of(observe: Observe | None, measures: Iterable[str]) -> Needs:
    """`measures` may hold any names. One whose readings are not declared needs nothing."""
    observe = observe or Observe()
    wanted = [AI_MEASURES[name] for name in measures if name in AI_MEASURES and not undeclared(observe, name)]
    sources = [source for _, source in observe.sources()]
    return Needs(
        edges=tuple(dict.fromkeys(source.target for source in sources if isinstance(source, EdgeSource))),
        every_edge=any(measure.reads_every_edge for measure in wanted),
        polls=tuple({source.address: source for source in sources if isinstance(source, PollSource)}.values()),
        control=any(measure.uses_control for measure in wanted),
    )


def undeclared(observe: Observe | None, measure: str) -> str | None:
    """What `observe` lacks for a measure, as a clause."""
    missing = [
        "a list under `confidence`, of each handoff and then the final one" if key == "handoffs" else f"`{key}`"
        for key in AI_MEASURES[measure].reads
        if not (observe and observe.declares(key))
    ]
    return f"`observe` does not declare {' or '.join(missing)}" if missing else None
